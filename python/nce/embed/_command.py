"""The options, the order of the work, and the exit status."""

import argparse
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from nce.embed._folder import is_picture, list_pictures
from nce.embed._messages import Failure, Progress, cause, clear_progress, tell
from nce.embed._output import OF_PICTURES, OF_TEXTS, STOPS, drafting
from nce.embed._report import report_pictures, report_texts
from nce.embed._table import read_texts

_PICTURE_MODEL = "resnet50.a1_in1k"
_TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


class _Stopped(BaseException):
    """A signal came. Its number is the argument."""


def _stop(number: int, frame: object) -> NoReturn:
    raise _Stopped(number)


def _count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 4096:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 4096")
    return int(text)


def _path(text: str) -> Path:
    if text in ("", "-"):
        raise argparse.ArgumentTypeError(f"{text!r} is not a path")
    return Path(text)


def _column(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("the name is empty")
    return text.strip()


def _encoding(text: str) -> str:
    try:
        "".encode(text)
    except (LookupError, ValueError) as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not a known encoding") from error
    return text


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "nce-embed",
        description="Writes the features of pictures or texts, and what else nce cluster takes.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add(
        "source",
        type=_path,
        metavar="INPUT",
        help="a folder of pictures, whose subfolders become labels; "
        "a CSV file of texts; or a .txt file with one text a line",
    )
    add("-o", "--output", type=_path, required=True, metavar="OUT", help="the folder to write")
    add("--column", type=_column, metavar="NAME", help="the table's column of texts")
    add("--encoding", type=_encoding, metavar="NAME", help="the encoding of the texts (UTF-8)")
    add(
        "--model",
        metavar="NAME",
        help=f"for pictures, one of timm's ({_PICTURE_MODEL}); "
        f"for texts, a name or a folder for sentence-transformers ({_TEXT_MODEL})",
    )
    add("--prefix", metavar="TEXT", help="what to put before each text (what the model asks for)")
    add("--threads", type=_count, metavar="N", help="the number of threads (all cores)")
    add("-q", "--quiet", action="store_true", help="print no report and no progress")
    options = parser.parse_args()
    if (options.column or options.encoding) and os.path.isdir(options.source):
        parser.error("--column and --encoding are for a file of texts, not for a folder")
    if options.prefix is not None and os.path.isdir(options.source):
        parser.error("--prefix is for a file of texts, not for a folder")
    return options


@contextmanager
def _importing(model: str, progress: Progress) -> Iterator[None]:
    """The libraries take seconds to import, so the input and the output are checked first."""
    progress.say(f"loading {model}")
    try:
        yield
    except (ImportError, OSError, RuntimeError) as error:
        raise Failure(f"{cause(error)}. Run: pip install 'nce[embed]'") from error


def _embed_pictures(options: argparse.Namespace) -> None:
    pictures, other_files = list_pictures(options.source)
    progress = Progress(len(pictures), "pictures", options.quiet)
    model = options.model or _PICTURE_MODEL
    with drafting(options.output, OF_PICTURES, options.source) as draft:
        with _importing(model, progress):
            from nce.embed._embedding import Embedding
            from nce.embed._network import Network
        embedding = Embedding(Network(model, options.threads), options.source, draft)
        embedding.run(pictures, progress)
        embedding.save()
    clear_progress()
    if not options.quiet:
        report_pictures(embedding, options.output, other_files)


def _embed_texts(options: argparse.Namespace) -> None:
    texts = read_texts(options.source, options.column, options.encoding or "UTF-8")
    progress = Progress(len(texts), "texts", options.quiet)
    model = options.model or _TEXT_MODEL
    with drafting(options.output, OF_TEXTS, options.source) as draft:
        with _importing(model, progress):
            from nce.embed._encoder import Encoder, TextEmbedding
        embedding = TextEmbedding(Encoder(model, options.threads, options.prefix), texts, draft)
        embedding.run(progress)
        embedding.save(options.source, options.column)
    clear_progress()
    if not options.quiet:
        report_texts(embedding, options.output, options.source)


def _embed(options: argparse.Namespace) -> None:
    source = options.source
    is_file = not source.is_dir() if source.exists() else bool(source.suffix)
    if is_file and is_picture(source):
        raise Failure(f"{source} is one picture: give the folder that holds the pictures")
    if is_file or options.column or options.encoding:
        _embed_texts(options)
    else:
        _embed_pictures(options)


def main() -> None:
    options = _parse()
    for stop in STOPS:
        if signal.getsignal(stop) != signal.SIG_IGN:  # as under nohup
            signal.signal(stop, _stop)
    try:
        _embed(options)
    except (Failure, MemoryError, OSError) as error:
        tell("nce-embed", "out of memory" if isinstance(error, MemoryError) else str(error))
        sys.exit(1)
    except _Stopped as stopped:  # the shell should see the signal, as it does with nce
        clear_progress()
        signal.signal(stopped.args[0], signal.SIG_DFL)
        signal.raise_signal(stopped.args[0])
