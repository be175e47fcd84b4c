"""One image file, read as a viewer would show it."""

import contextlib
import io
import os
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps

MAX_PIXELS = 120_000_000
# Pillow knows these by name, but they are documents, films or data rather than still images.
_NOT_STILL = {"BUFR", "EPS", "FLI", "GRIB", "HDF5", "IPTC", "MPEG", "PDF", "WMF"}
_FORMATS = Image.registered_extensions()
_READABLE = [name for name in Image.ID if name not in _NOT_STILL]
# Photos that Pillow cannot read are named as unreadable rather than passed over.
_OTHER_PHOTOS = {".heic", ".heif", ".jxl"}
_LOW_BYTE = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}


@dataclass(frozen=True)
class Header:
    size: tuple[int, int]  # width and height, once upright
    is_grey: bool
    remark: str = ""  # what is not read, such as further pages


def is_image(path: str) -> bool:
    extension = os.path.splitext(path)[1].lower()
    if extension in _FORMATS or extension in _OTHER_PHOTOS:
        return _FORMATS.get(extension) not in _NOT_STILL
    try:
        # Only formats with a firm signature: others would claim some text files.
        with Image.open(path, formats=["JPEG", "PNG", "WEBP"]):
            return True
    except Exception:
        return False


@contextlib.contextmanager
def _open(content: bytes) -> Iterator[Any]:
    if not content:
        raise ValueError("the file is empty")
    with Image.open(io.BytesIO(content), formats=_READABLE) as image:
        if image.width * image.height > MAX_PIXELS:
            raise ValueError(f"{image.width} x {image.height} is over {MAX_PIXELS:,} pixels")
        yield image


def read_header(content: bytes) -> Header:
    with _open(content) as image:
        # Asking a PNG without EXIF data for it would decode the whole file.
        exif = image.getexif() if "exif" in image.info else {}
        is_turned = exif.get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        size = image.size[::-1] if is_turned else image.size
        return Header(size, Image.getmodebase(image.mode) == "L" and image.mode != "P")


def read_pixels(content: bytes, size: tuple[int, int], crop: bool = False) -> np.ndarray:
    """(height, width, 1 or 3): uint8, or float32 on the file's own scale if it has more bits.

    `crop` takes the largest centred part that has the shape of `size`, rather than stretching.
    """
    with _open(content) as image:
        if image.format == "JPEG":
            image.draft(None, (2 * max(size), 2 * max(size)))  # decodes at 1/2 to 1/8 scale
        if image.mode in ("RGB", "RGBA") and ";16" in _raw_mode(image)[:-1]:
            return _resize_planes(_deep_colour(content, image), size)
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith(("I", "F")):
            return _resize_planes(np.asarray(image, np.float32)[..., None], size)
        return np.atleast_3d(np.asarray(_visible(image).resize(size, Image.Resampling.BICUBIC)))


def _visible(image: Image.Image) -> Image.Image:
    if image.mode == "CMYK" and image.info.get("icc_profile"):
        with contextlib.suppress(ImageCms.PyCMSError):
            profile, srgb = io.BytesIO(image.info["icc_profile"]), ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, profile, srgb, outputMode="RGB") or image
    is_grey = image.mode in ("1", "L", "LA")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("L" if is_grey else "RGB")


def _raw_mode(image: Any) -> str:
    args = image.tile[0].args if image.tile and image.format in ("PNG", "TIFF") else ""
    return args if isinstance(args, str) else args[0]


def _deep_colour(content: bytes, image: Any) -> np.ndarray:
    """Pillow keeps only the high byte of 16-bit colour, so read the low one in a second pass."""
    mode = _raw_mode(image)
    if mode.startswith("LA"):  # grey with alpha: all four bytes fit an RGBA image
        pairs = _with_raw_mode(content, "RGBA")
        values = pairs[..., ::2] * 256 + pairs[..., 1::2]
    else:
        swapped = mode[:-1] + _LOW_BYTE[mode[-1]]
        values = _with_raw_mode(content, mode) * 256 + _with_raw_mode(content, swapped)
    if image.mode == "RGB":
        return values
    colour, alpha = values[..., :-1], values[..., -1:] / 65535
    return colour * alpha + 65535 * (1 - alpha)


def _with_raw_mode(content: bytes, mode: str) -> np.ndarray:
    with _open(content) as image:
        image.tile = [
            tile._replace(args=mode if isinstance(tile.args, str) else (mode, *tile.args[1:]))
            for tile in image.tile
        ]
        return np.asarray(ImageOps.exif_transpose(image), np.float32)


def _resize_planes(planes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    if not np.isfinite(planes).all():
        raise ValueError("it holds NaN or infinite values")
    resized = [
        Image.fromarray(np.ascontiguousarray(plane)).resize(size, Image.Resampling.BICUBIC)
        for plane in planes.transpose(2, 0, 1)
    ]
    return np.dstack(list(map(np.asarray, resized))).clip(planes.min(), planes.max())


def quieten() -> None:
    """MAX_PIXELS is our guard against huge files; Pillow's warning would only repeat it."""
    warnings.simplefilter("ignore", Image.DecompressionBombWarning)
