"""The pictures in a folder, and the labels that its subfolders give them."""

import os
from collections.abc import Iterator
from pathlib import Path

from nce.embed._messages import Failure, cause, tell
from nce.embed._output import PREVIEWS, RECORD

_ENDINGS = "jpg jpeg jpe jfif png webp avif heic heif tif tiff gif bmp ppm pgm".split()


def _entries(folder: Path) -> list[Path]:
    """Hidden files, such as the ._ copies that macOS leaves, are not the user's pictures."""
    names = sorted(os.listdir(folder), key=os.fsencode)
    ours = [PREVIEWS] if RECORD in names else []
    return [folder / name for name in names if not name.startswith(".") and name not in ours]


def _walk(entries: list[Path], above: set[str]) -> Iterator[Path]:
    for path in entries:
        if not os.path.isdir(path):
            yield path
        elif (place := os.path.realpath(path)) not in above:  # a link may lead back up
            try:
                yield from _walk(_entries(path), above | {place})
            except OSError as error:
                tell("warning", f"{path} is left out: {cause(error)}")


def is_picture(path: Path) -> bool:
    return path.suffix[1:].lower() in _ENDINGS


def list_pictures(folder: Path) -> tuple[list[Path], int]:
    """The pictures by name, and the number of other files."""
    try:
        files = list(_walk(_entries(folder), {os.path.realpath(folder)}))
    except OSError as error:
        raise Failure(f"cannot read the folder {folder}: {cause(error)}") from error
    pictures = [path for path in files if is_picture(path)]
    if not pictures:
        raise Failure(f"{folder} holds no picture: no file ends in .{', .'.join(_ENDINGS)}")
    return pictures, len(files) - len(pictures)


def find_labels(folder: Path, pictures: list[Path], ids: list[str]) -> list[str | int]:
    """Each picture's first subfolder, or the row of the head that has it as its id."""
    rows = {name: row for row, name in enumerate(ids)}
    names = [(*path.parent.relative_to(folder).parts, ".")[0] for path in pictures]
    return [rows.get(name, name) for name in names] if set(names) != {"."} else []
