"""The C libraries, as their own headers declare them, and one call of them."""

import contextvars
import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from os import PathLike, fsdecode, fsencode
from pathlib import Path
from typing import Any

import cffi
import numpy as np

from nce._errors import FileError, FitWarning, InputError, NumericError, UsageError

Pointer = Any
Entries = dict[str, Any]  # floats, arrays, texts and lists of texts
FilePath = str | PathLike[str]

HOME = Path(__file__).parent


def _declarations() -> str:
    first = ["context", "table", "result", "recording", "cluster", "fit"]
    others = sorted({path.stem for path in (HOME / "include").glob("*.h")} - {*first, "entries"})
    text = "".join((HOME / f"include/{name}.h").read_text("utf8") for name in first + others)
    return re.sub(r"(?m)^#(.*\\\n)*.*|NCE_API|__attribute__\(\(.*\)\)", "", text)


ffi: Any = cffi.FFI()
ffi.cdef(_declarations())
lib: Any = ffi.dlopen(str(next(HOME.glob("lib/libnce.so.*"))))
io: Any = ffi.dlopen(str(next(HOME.glob("lib/libnce-io.so.*"))))
report: Any = ffi.dlopen(str(next(HOME.glob("lib/libnce-report.so.*"))))

_EXCEPTIONS = {
    lib.NCE_ERROR_USAGE: UsageError,
    lib.NCE_ERROR_INPUT: InputError,
    lib.NCE_ERROR_SYSTEM: FileError,
    lib.NCE_ERROR_MEMORY: MemoryError,
    lib.NCE_ERROR_NUMERIC: NumericError,
}


def decode(text: Pointer) -> str:
    return bytes(ffi.string(text)).decode(errors="replace")


def whole(name: str, value: Any, least: int = 1) -> int:
    """None gives 0, which the library takes for its default."""
    if value is None:
        return 0
    if not isinstance(value, int | np.integer) or not least <= value < 2**64:
        raise UsageError(f"{name} must be a whole number from {least} up, not {value!r}")
    return int(value)


def warn(text: str) -> None:
    """The warning points at the first line outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and Path(frame.f_code.co_filename).parent == HOME:
        level, frame = level + 1, frame.f_back
    warnings.warn(text, FitWarning, stacklevel=level)


def warned(entries: Entries) -> Entries:
    for text in entries.get("warnings", []):
        warn(text)
    return entries


def _digest(path: FilePath) -> str:
    """Stands for a file in what may be pickled, which should hold no path."""
    return sha256(bytes(Path(path).resolve())).hexdigest()


class Call(ExitStack):
    """A context of the library, and all that must live as long as it."""

    def __init__(self, seed: int = 1, threads: int | None = None, device: str = "cpu") -> None:
        super().__init__()
        self.context = self.own(lib.nce_context_new(), lib.nce_context_free)
        self.failure: BaseException | None = None
        self.kept: list[object] = []
        self.inputs: list[str] = []
        self.encoding: Pointer = ffi.NULL
        lib.nce_context_set_spelling(self.context, lib.NCE_AS_ARGUMENT)
        lib.nce_context_set_seed(self.context, whole("the seed", seed, 0))
        lib.nce_context_set_threads(self.context, whole("threads", threads))
        self.do(lib.nce_context_set_device, str(device).encode())

    def own(self, pointer: Pointer, free: Callable[[Pointer], None]) -> Pointer:
        if not pointer:
            raise MemoryError
        self.callback(free, pointer)
        return pointer

    def text(self, value: object) -> Pointer:
        if value is None:
            return ffi.NULL
        self.kept.append(ffi.new("char[]", str(value).encode(errors="replace")))
        return self.kept[-1]

    def texts(self, values: Any) -> Pointer:
        return ffi.new("char *[]", [self.text(str(value)) for value in values])

    def set_layout(
        self,
        header: bool | str | None = None,
        delimiter: str | None = None,
        decimal: str | None = None,
        encoding: str | None = None,
    ) -> None:
        """Of the text files that the call will read."""
        answer = ("no", "yes")[header] if isinstance(header, bool) else header
        self.do(lib.nce_context_set_layout, *map(self.text, (answer, delimiter, decimal)))
        self.encoding = self.text(encoding)

    def input(self, path: FilePath) -> bytes:
        """Notes a file that no output may replace. It may end in :name."""
        name = fsdecode(path)
        self.inputs.append(_digest(name if Path(name).exists() else name.rpartition(":")[0]))
        return fsencode(path)

    def cancel(self, failure: BaseException) -> None:
        """Ends the running function, which then raises the first such exception."""
        self.failure = self.failure or failure
        lib.nce_context_cancel(self.context)

    def check(self, status: int) -> None:
        if self.failure:
            raise self.failure
        if status != lib.NCE_OK:
            raise _EXCEPTIONS[status](decode(lib.nce_context_message(self.context)))

    def do(self, function: Callable[..., int], *arguments: object) -> None:
        """For a function that ends at once."""
        self.check(function(self.context, *arguments))

    def wait_for(self, function: Callable[..., int], *arguments: object) -> None:
        """Runs the function on a new thread, so that this one can take Ctrl-C. A new thread also
        has no OpenMP state from other libraries, which would not survive a fork."""
        status: Future[int] = Future()

        def work() -> None:
            if status.set_running_or_notify_cancel():
                try:
                    status.set_result(function(self.context, *arguments))
                except BaseException as failure:
                    status.set_exception(failure)

        unstarted = [threading.Thread(target=contextvars.copy_context().run, args=[work])]
        while not status.done():  # nothing may be freed before that
            try:
                while unstarted:
                    unstarted.pop().start()
                wait([status], 0.1)  # under polars, a signal does not end a wait
            except BaseException as failure:
                self.cancel(failure)
                status.cancel()
        self.check(lib.NCE_ERROR_CANCELLED if status.cancelled() else status.result())

    def make(self, kind: str, function: Callable[..., int], *arguments: object) -> Pointer:
        """Gives what the function leaves in its last argument."""
        out = ffi.new(f"nce_{kind} **")
        self.callback(lambda: getattr(lib, f"nce_{kind}_free")(out[0]))
        self.wait_for(function, *arguments, out)
        return out[0]

    def run(self, task: Callable[..., int], *arguments: object) -> Entries:
        return warned(entries_of(self.make("result", task, *arguments)))

    def result(self, entries: Entries) -> Pointer:
        result = self.make("result", lib.nce_result_new)
        for key, value in entries.items():
            name = key.encode()
            if isinstance(value, str):
                self.do(lib.nce_result_set_text, result, name, value.encode())
            elif isinstance(value, list):
                for text in value:
                    self.do(lib.nce_result_add_text, result, name, text.encode(errors="replace"))
            elif isinstance(value, np.ndarray):
                setter = lib.nce_result_set_matrix if value.ndim > 1 else lib.nce_result_set_vector
                values = ffi.from_buffer("double[]", np.ascontiguousarray(value, float))
                self.do(setter, result, name, values, *value.shape)
            else:
                self.do(lib.nce_result_set_number, result, name, value)
        return result

    @contextmanager
    def output(self, path: FilePath) -> Iterator[Pointer]:
        """A stream whose file appears whole, or not at all."""
        if Path(path).is_file() and _digest(path) in self.inputs:
            raise UsageError(f"{path} is an input, and cannot be an output too")
        out = ffi.new("nce_output **")
        self.do(io.nce_output_open, fsencode(path), out)
        yield io.nce_output_stream(self.own(out[0], io.nce_output_free))
        self.do(io.nce_output_commit, out[0])


def _entry(result: Pointer, name: Pointer) -> Any:
    kind, rows = lib.nce_result_kind(result, name), lib.nce_result_rows(result, name)
    if kind == lib.NCE_NUMBER:
        return lib.nce_result_number(result, name)
    if kind in (lib.NCE_TEXT, lib.NCE_TEXTS):
        texts = [decode(lib.nce_result_text(result, name, i)) for i in range(rows)]
        return texts if kind == lib.NCE_TEXTS else texts[0]
    columns = lib.nce_result_columns(result, name)
    values = doubles(lib.nce_result_values(result, name), rows * columns).copy()
    return values.reshape(rows, columns) if kind == lib.NCE_MATRIX else values


def doubles(pointer: Pointer, count: int) -> Any:
    """A view, not a copy."""
    return np.frombuffer(ffi.buffer(pointer, 8 * count), float)


def entries_of(result: Pointer) -> Entries:
    entries: Entries = {}
    while name := lib.nce_result_name(result, len(entries)):
        entries[decode(name)] = _entry(result, name)
    return entries
