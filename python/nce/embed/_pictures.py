"""A picture as a viewer shows it: upright, in 8-bit RGB, and on white where it is transparent."""

import warnings
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from PIL import ExifTags, Image, UnidentifiedImageError

from nce.embed._depth import load_in_8_bits
from nce.embed._messages import Failure, cause

_MOST_PIXELS = 1 << 28  # as in libnce-io
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def prepare_pillow() -> None:
    Image.MAX_IMAGE_PIXELS = _MOST_PIXELS // 2  # it refuses twice this
    warnings.filterwarnings("ignore", module="PIL")  # they are about sizes and metadata
    with suppress(ImportError):
        import_module("pillow_heif").register_heif_opener()
    Image.init()


def _upright(image: Image.Image, stored: Image.Image) -> Image.Image:
    with suppress(Exception):  # damaged metadata leave the pixels usable
        return image.transpose(_TURNS[stored.getexif()[ExifTags.Base.Orientation]])
    return image


def _in_colour(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image.convert("RGB")


def _why_unknown(path: Path) -> str:
    if path.suffix.lower() in (".heic", ".heif") and "HEIF" not in Image.ID:
        return "to read HEIC, pip install pillow-heif"
    return "it is damaged, or not a picture"


def read_picture(path: Path) -> tuple[Image.Image, bool]:
    """Also tells whether libnce-io would show it like this."""
    formats = [name for name in Image.ID if name != "EPS"]  # that would run Ghostscript
    try:
        if not path.is_file():
            raise OSError("it is a broken link, or not a file")
        with Image.open(path, formats=formats) as stored:
            image, is_brightened = load_in_8_bits(stored, path)
            is_readable = stored.format in ("JPEG", "MPO", "PNG") and not is_brightened
            return _in_colour(_upright(image, stored)), is_readable
    except UnidentifiedImageError as error:
        raise Failure(_why_unknown(path)) from error
    except Exception as error:  # decoders raise many kinds
        raise Failure(cause(error)) from error
