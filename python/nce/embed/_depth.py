"""Pictures of more than 8 bits: which value is white, and the 8-bit picture that follows."""

import struct
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile

_FULL = 65535
_DEPTHS = (8, 10, 12, 14, 16)  # those of sensors
_OTHER_BYTE = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}


def _significant_bits(path: Path) -> int | None:
    """A PNG's sBIT, which Pillow does not keep."""
    with path.open("rb") as stream:
        stream.seek(8)
        while True:
            length, kind = struct.unpack(">I4s", stream.read(8))
            if kind == b"IDAT":
                return None
            if kind == b"sBIT":
                return max(stream.read(length)[: 3 if length > 2 else 1], default=None)
            stream.seek(length + 4, 1)


def _white(values: NDArray[Any], declared: int | None) -> int:
    """Cameras often put 10 to 14 bits in the low end of 16, though PNG asks for the high end."""
    used = int(values.max()).bit_length()
    if not (values % 257).any() or not (values % 256).any():  # widened from 8 bits
        return _FULL
    if declared and declared <= 16:
        return (1 << declared) - 1 if used <= declared else _FULL
    return (1 << next(depth for depth in _DEPTHS if depth >= used)) - 1


def _decode(path: Path, kind: str, tiles: list[Any]) -> NDArray[np.uint16]:
    with Image.open(path, formats=[kind]) as image:
        image.tile = tiles
        return np.asarray(image).astype(np.uint16)


def _layout(tile: Any) -> str:
    return str(tile[3] if isinstance(tile[3], str) else tile[3] and tile[3][0])


def _with_layout(tile: Any, layout: str) -> Any:
    return tile._replace(args=layout if isinstance(tile.args, str) else (layout, *tile.args[1:]))


def _deep_colours(path: Path, kind: str, tiles: list[Any]) -> NDArray[np.uint16] | None:
    """Pillow keeps one byte of a 16-bit colour. Decoding in the other order gives the other."""
    if kind == "PPM" and tiles[0].codec_name == "ppm" and tiles[0].args == ("RGB", _FULL):
        tiles = [tiles[0]._replace(codec_name="raw", args="RGB;16B")]
    channels, _, depth = _layout(tiles[0]).partition(";")
    if (channels, depth) == ("LA", "16B"):
        pairs = _decode(path, kind, [_with_layout(tile, "RGBA") for tile in tiles])
        return (pairs[..., [0, 0, 0, 2]] << 8 | pairs[..., [1, 1, 1, 3]]).astype(np.uint16)
    if channels not in ("RGB", "RGBA") or depth not in ("16B", "16L", "16N"):
        return None
    other = [_with_layout(tile, f"{channels};16{_OTHER_BYTE[depth[-1]]}") for tile in tiles]
    return (_decode(path, kind, tiles) << 8 | _decode(path, kind, other)).astype(np.uint16)


def _narrowed(values: NDArray[Any], white: Any) -> Image.Image:
    return Image.fromarray((values * np.float32(255 / white)).round().astype(np.uint8))


def load_in_8_bits(image: ImageFile.ImageFile, path: Path) -> tuple[Image.Image, bool]:
    """Loads an opened picture. Also tells whether it is now brighter than a plain reader has it."""
    kind, tiles = str(image.format), list(image.tile)
    image.load()
    if kind == "PPM" and image.mode == "I" and isinstance(tiles[0].args, tuple):
        if tiles[0].args[-1] != _FULL:  # Pillow has scaled its maxval to the full range
            return _narrowed(np.asarray(image), _FULL), False
    values: NDArray[Any] | None = None
    if image.mode.startswith("I;16") or (kind, image.mode) == ("PPM", "I"):
        values = np.asarray(image)
    elif image.mode.startswith(("I", "F")):  # these have no known range
        values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0).clip(0)
        return _narrowed(values, float(values.max()) or 1), True
    elif kind in ("PNG", "PPM", "TIFF") and tiles:
        values = _deep_colours(path, kind, tiles)
    if values is None:
        return image, False
    declared = _significant_bits(path) if kind == "PNG" else None
    white = _white(values[..., :3] if values.ndim == 3 else values, declared)
    if values.ndim == 2:
        return _narrowed(values, white), white != _FULL
    if white == _FULL:
        return image, False
    whites = np.where(values.max((0, 1)) > white, _FULL, white)  # alpha may be full all the same
    return _narrowed(values, whites), True
