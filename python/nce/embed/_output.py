"""The output folder. Its files are written in a hidden draft, and moved when all are whole."""

import csv
import errno
import json
import os
import shutil
import signal
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from nce.embed._messages import Failure, cause, printable

FEATURES = "features.npy"
NAMES = "names.csv"
LABELS = "labels.csv"
HEAD = "head.npz"
CLASSES = "classes.csv"
PREVIEWS = "previews"
RECORD = "nce-embed.json"
TEXTS = "texts.csv"
OF_PICTURES = [RECORD, NAMES, LABELS, HEAD, CLASSES, PREVIEWS, FEATURES]
OF_TEXTS = [RECORD, TEXTS, FEATURES]

STOPS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


def _cell(value: str | int) -> str | int:
    """A spreadsheet would run a text that starts like a formula, so that gets an apostrophe."""
    if isinstance(value, int):
        return value
    return "'" * value.startswith(("=", "+", "-", "@")) + printable(value)


def write_csv(path: Path, header: str, rows: Iterable[Sequence[str | int]]) -> None:
    with path.open("w", encoding="utf8", newline="") as stream:
        stream.write(header + "\n")
        writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        writer.writerows(map(_cell, row) for row in rows)


def write_record(draft: Path, record: Mapping[str, object]) -> None:
    (draft / RECORD).write_text(json.dumps(record, indent=2) + "\n")


def holds(path: Path, source: Path) -> bool:
    """Whether `path` is the input or a folder above it, under any name."""
    real = Path(os.path.realpath(source))
    return path.exists() and any(p.exists() and p.samefile(path) for p in (real, *real.parents))


def _earlier_files(out: Path) -> list[str]:
    """The names that belong to the run before."""
    if not (out / RECORD).exists():
        return []
    with suppress(ValueError, TypeError):
        if "column" in json.loads((out / RECORD).read_bytes()):
            return OF_TEXTS
    return OF_PICTURES


def _check_replaceable(out: Path, names: list[str], earlier: list[str], source: Path) -> None:
    for path in (out / name for name in names + earlier if os.path.lexists(out / name)):
        if holds(path, source):
            raise Failure(f"the input {source} would be replaced: choose another -o")
        if path.name not in earlier:
            raise Failure(f"{path} is not from nce-embed, and would be lost: choose another -o")
        if not os.access(path, os.W_OK):
            raise Failure(f"cannot write {path}: {os.strerror(errno.EACCES)}")


def _commit(draft: Path, out: Path, names: list[str], earlier: list[str]) -> None:
    """The old files all go first, so that those of two runs are never found together."""
    with ExitStack() as stack:
        for stop in STOPS:
            stack.callback(signal.signal, stop, signal.signal(stop, signal.SIG_IGN))
        for name in reversed(earlier):
            with suppress(FileNotFoundError):
                (out / name).rename(draft / f"old-{name}")
        for name in names:
            with suppress(FileNotFoundError):
                (draft / name).rename(out / name)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


@contextmanager
def drafting(out: Path, names: list[str], source: Path) -> Iterator[Path]:
    """Fails on entry, not after the work, if `out` cannot be written."""
    try:
        with ExitStack() as stack:
            if not out.exists():
                out.mkdir()
                stack.callback(_remove_if_empty, out)
            earlier = _earlier_files(out)
            _check_replaceable(out, names, earlier, source)
            draft = Path(tempfile.mkdtemp(".partial", ".", out))
            stack.callback(shutil.rmtree, draft, ignore_errors=True)
            yield draft
            _commit(draft, out, names, earlier)
    except OSError as error:
        raise Failure(f"cannot write {out}: {cause(error)}") from error
