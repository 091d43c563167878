"""Failures, warnings and progress, on standard error."""

import os
import re
import sys
import time

_CLEAR = "\r\033[K"


class Failure(Exception):
    """Bad input or a failure, in words for the user."""


def printable(text: str | os.PathLike[str]) -> str:
    """Control characters, and bytes that are not UTF-8, become escapes such as \\xe9."""
    valid = os.fspath(text).encode(errors="surrogateescape").decode(errors="backslashreplace")
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: f"\\x{ord(found[0]):02x}", valid)


def cause(error: Exception) -> str:
    text = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    return " ".join(text.split()) or type(error).__name__


def clear_progress() -> None:
    if sys.stderr.isatty():
        print(end=_CLEAR, file=sys.stderr, flush=True)


def tell(kind: str, text: str) -> None:
    clear_progress()
    print(f"{kind}: {printable(text)}", file=sys.stderr)


class Progress:
    def __init__(self, total: int, items: str, quiet: bool) -> None:
        self.total, self.items = total, items
        self.shown = not quiet and sys.stderr.isatty()
        self.began: float | None = None

    def say(self, text: str) -> None:
        if self.shown:
            print(end=_CLEAR + printable(text), file=sys.stderr, flush=True)

    def reach(self, done: int) -> None:
        self.began = self.began or time.monotonic()
        text = f"embedding: {done} of {self.total} {self.items}"
        if done:
            left = round((time.monotonic() - self.began) * (self.total - done) / done)
            text += f", {left // 60}:{left % 60:02} left"
        self.say(text)
