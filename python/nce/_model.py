"""What all fitted models share: their entries, their file and their plot."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nce._library import Call, Entries, FilePath, Pointer, ffi, io, report

Drawn = Callable[[Call, Pointer], tuple[Pointer, Pointer]]


def written(call: Call, writer: Callable[..., int], *arguments: object) -> bytes:
    """What a function of the library writes to the stream that is its last argument."""
    with TemporaryDirectory() as folder:
        with call.output(path := Path(folder) / "out") as stream:
            call.wait_for(writer, *arguments, stream)
        return path.read_bytes()


class Plot:
    """A picture, which a notebook shows. `png` holds its bytes."""

    def __init__(
        self, draw: Callable[[str, FilePath | None], bytes], path: FilePath | None
    ) -> None:
        self._draw = draw
        self.png = draw("png", None)
        if path is not None:
            self.savefig(path)

    def savefig(self, path: FilePath) -> None:
        """Writes a .png or an .svg file; or for a clustering, an .html page."""
        self._draw(Path(path).suffix.lower().lstrip("."), path)

    def _repr_png_(self) -> bytes:
        return self.png


class Model:
    """A fit of any task.

    Attributes
    ----------
    entries : dict
        All that the library returned, by name. The manual's page of results lists the names.
    """

    _inputs: Sequence[str] = ()  # digests of the files that it was fitted to
    _private: Sequence[str] = ("leverages",)  # entries that always tell of the input

    def __init__(self, entries: Entries) -> None:
        self.entries = entries

    def __getstate__(self) -> dict[str, Any]:
        """A pickle leaves out what a model file does."""
        private = {"unsaved", *self._private, *self.entries.get("unsaved", [])}
        entries = {name: value for name, value in self.entries.items() if name not in private}
        entries["warnings"] = [text for text in self.warnings if text not in private]
        return self.__dict__ | {"entries": entries}

    def _call(self) -> Call:
        call = Call()
        call.inputs += self._inputs
        return call

    @property
    def converged(self) -> bool:
        """Whether the fit converged."""
        return bool(self.entries["converged"])

    @property
    def warnings(self) -> list[str]:
        """The texts of the fit's warnings."""
        return list(self.entries.get("warnings", []))

    def save(self, path: FilePath) -> None:
        """Writes a model file, which `nce.load` and the command open."""
        with self._call() as call, call.output(path) as stream:
            call.wait_for(io.nce_write_model, call.result(self.entries), stream)

    def _plot(self, rows: Drawn, path: FilePath | None) -> Plot:
        """`rows` gives the data and their prediction, for a fit."""

        def draw(kind: str, path: FilePath | None) -> bytes:
            with self._call() as call:
                fit = call.result(self.entries)
                arguments = fit, *rows(call, fit), kind.encode()
                if path is None:
                    return written(call, report.nce_draw, *arguments)
                with call.output(path) as stream:
                    call.wait_for(report.nce_draw, *arguments, stream)
                return b""

        return Plot(draw, path)


class Density(Model):
    """A fit of named columns."""

    @property
    def columns(self) -> list[str]:
        """The names of the columns that were modelled: in a regression, the responses."""
        given = self.entries.get("given", [])
        return [name for name in self.entries["columns"] if name not in given]

    @property
    def log_z(self) -> float:
        """log ∫ p̃ in the data's units: 0 for a mixture, and NaN if there is none.

        For a network, it is the log of the mean of the network's factor under the mixture.
        """
        return float(self.entries["log_z"])

    @property
    def log_z_se(self) -> float:
        """The standard error of `log_z`, which every log density shares."""
        return float(self.entries["log_z_se"])


class ImageModel(Model):
    """A model of `nce images`."""

    def plot(self, path: FilePath | None = None) -> Plot:
        return self._plot(lambda call, fit: (ffi.NULL, ffi.NULL), path)
