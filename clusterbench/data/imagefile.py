"""One image file, read as a viewer would show it."""

import contextlib
import io
import os
import sys
import threading
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pi_heif
from PIL import ExifTags, Image, PngImagePlugin

from .metadata import despite_bad_metadata
from .profiles import to_srgb, transform_for

MAX_PIXELS = 260_000_000
_LARGE = 64_000_000  # pixels; larger pictures are decoded one at a time, to bound memory
_one_at_a_time = threading.Lock()

pi_heif.register_heif_opener()
# Pillow knows these by name, but they are documents, films or data rather than still images.
_NOT_STILL = {"BUFR", "EPS", "FLI", "GRIB", "HDF5", "IPTC", "MPEG", "PDF", "WMF"}
_FORMATS = Image.registered_extensions()
_READABLE = [name for name in Image.ID if name not in _NOT_STILL]
# Only formats with a firm signature: others would claim some text files.
_SIGNED = ["JPEG", "PNG", "WEBP", "HEIF", "AVIF"]
_LOW_BYTE = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclass(frozen=True)
class Header:
    size: tuple[int, int]  # width and height, once upright
    is_grey: bool
    remark: str = ""  # what is not read, such as further pages


def quieten() -> None:
    """Lift Pillow's limits to ours, and hush its warnings about metadata that we do without."""
    if Image.MAX_IMAGE_PIXELS:
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS // 2)  # it refuses at twice
    PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY
    warnings.filterwarnings("ignore", module=r"PIL\.")


def has_image_extension(path: str) -> bool:
    return _FORMATS.get(os.path.splitext(path)[1].lower(), "PDF") not in _NOT_STILL


def is_image(path: str) -> bool:
    if has_image_extension(path):
        return True
    try:
        with Image.open(path, formats=_SIGNED):
            return True
    except Exception:
        return False


@despite_bad_metadata
def read_header(content: bytes) -> Header:
    with _open(content) as image:
        size = image.size[::-1] if _orientation(image) > 4 else image.size
        is_grey = Image.getmodebase(image.mode) == "L" and image.mode not in ("P", "PA")
        return Header(size, is_grey, _further_pages(image))


def read_pixels(content: bytes, size: tuple[int, int], crop: bool = False) -> np.ndarray:
    """(height, width, 1 or 3): uint8, or float32 on the file's own scale if it has more bits.

    `crop` takes the largest centred part that has the shape of `size`, rather than stretching.
    """
    return read_sizes(content, [(size, crop)])[0]


@despite_bad_metadata
def read_sizes(content: bytes, wanted: list[tuple[tuple[int, int], bool]]) -> list[np.ndarray]:
    """The same for several sizes, from as few decodings as give the same pixels."""
    with contextlib.ExitStack() as stack:
        by_scale: dict[tuple[int, int], Image.Image] = {}
        images, is_large = [], False
        for size, _ in wanted:
            image = stack.enter_context(_open(content))
            whole = image.width * image.height
            if image.format in ("JPEG", "MPO"):
                image.draft(None, (2 * max(size), 2 * max(size)))  # decodes at 1/2 to 1/8 scale
            # A progressive JPEG is held whole, whatever its scale.
            is_large |= (
                whole if "progressive" in image.info else image.width * image.height
            ) > _LARGE
            images.append(by_scale.setdefault(image.size, image))
        if is_large:
            stack.enter_context(_one_at_a_time)
        for image in by_scale.values():
            stack.callback(image.close)
        return [_decode(content, image, *how) for image, how in zip(images, wanted)]


@contextlib.contextmanager
def _open(content: bytes) -> Iterator[Any]:
    if not content:
        raise ValueError("the file is empty")
    try:
        image = Image.open(io.BytesIO(content), formats=_READABLE)
    except Image.DecompressionBombError as error:
        raise ValueError(f"it has over {MAX_PIXELS:,} pixels") from error
    with image:
        if image.width * image.height > MAX_PIXELS:
            raise ValueError(f"it has over {MAX_PIXELS:,} pixels")
        yield image


def _orientation(image: Image.Image) -> int:
    if image.format == "TIFF":  # Pillow turns these itself
        return 1
    try:
        # A PNG's own getexif would decode the whole file.
        value = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
        return int(value) if value in _UPRIGHT else 1
    except Exception:  # damaged metadata, of which Pillow raises many kinds, spoils no picture
        return 1


def _further_pages(image: Any) -> str:
    if image.format in ("MPO", "PSD"):  # previews, depth maps and layers of the one picture
        return ""
    try:
        pages = getattr(image, "n_frames", 1)
    except Exception:
        return "only its first page is read, and the rest are damaged"
    return f"only the first of its {pages} pages or frames is read" if pages > 1 else ""


def _decode(content: bytes, image: Image.Image, size: tuple[int, int], crop: bool) -> np.ndarray:
    profile = image.info.get("icc_profile")
    has_deep_colour = image.mode in ("RGB", "RGBA") and ";16" in _raw_mode(image)[:-1]
    # A profile of its own fixes black and white, so such a file needs no scale from the set.
    if has_deep_colour and not transform_for(profile, "RGB"):
        return _fit_planes(_deep_colour(content, image), size, crop, _orientation(image))
    image.load()
    orientation = _orientation(image)
    if image.mode.startswith(("I", "F")):
        return _fit_planes(np.asarray(image, np.float32)[..., None], size, crop, orientation)
    mode = "L" if image.mode in ("1", "L", "LA") else "CMYK" if image.mode == "CMYK" else "RGB"
    mode += "A" * image.has_transparency_data
    small = _fit(image if image.mode == mode else image.convert(mode), size, crop, orientation)
    return np.atleast_3d(np.asarray(_visible(small, profile)))


def _fit(image: Image.Image, size: tuple[int, int], crop: bool, orientation: int) -> Image.Image:
    """Resized first and turned afterwards, which spares a copy of the full picture."""
    width, height = size[::-1] if orientation > 4 else size
    box = None
    if crop:
        scale = min(image.width / width, image.height / height)
        left = max(0, (image.width - width * scale) / 2)
        top = max(0, (image.height - height * scale) / 2)
        box = (left, top, image.width - left, image.height - top)
    small = image.resize((width, height), Image.Resampling.BICUBIC, box, reducing_gap=3)
    return small.transpose(_UPRIGHT[orientation]) if orientation in _UPRIGHT else small


def _visible(image: Image.Image, profile: object) -> Image.Image:
    if image.mode not in ("LA", "RGBA"):
        return to_srgb(image, profile)
    colour = to_srgb(image.convert(image.mode[:-1]), profile)
    return Image.composite(colour, Image.new(colour.mode, image.size, "white"), image)


def _raw_mode(image: Any) -> str:
    args = image.tile[0].args if image.tile and image.format in ("PNG", "TIFF") else ""
    return args if isinstance(args, str) else args[0]


def _deep_colour(content: bytes, image: Any) -> np.ndarray:
    """Pillow keeps only the high byte of 16-bit colour, so read the low one in a second pass."""
    mode = _raw_mode(image)
    if mode.startswith("LA"):  # grey with alpha: all four bytes fit an RGBA image
        pairs = _with_raw_mode(content, "RGBA")
        values = pairs[..., ::2] << 8 | pairs[..., 1::2]
    else:
        values = _with_raw_mode(content, mode) << 8
        values |= _with_raw_mode(content, mode[:-1] + _LOW_BYTE[mode[-1]])
    if image.mode == "RGB":
        return values
    colour, alpha = values[..., :-1], values[..., -1:] / np.float32(65535)
    return colour * alpha + 65535 * (1 - alpha)


def _with_raw_mode(content: bytes, mode: str) -> np.ndarray:
    with _open(content) as image:
        image.tile = [
            tile._replace(args=mode if isinstance(tile.args, str) else (mode, *tile.args[1:]))
            for tile in image.tile
        ]
        return np.asarray(image, np.uint16)


def _fit_planes(
    planes: np.ndarray, size: tuple[int, int], crop: bool, orientation: int
) -> np.ndarray:
    low, high = np.float32(planes.min()), np.float32(planes.max())
    if not np.isfinite([low, high]).all():
        raise ValueError("it holds NaN or infinite values")
    fitted = [
        _fit(Image.fromarray(np.ascontiguousarray(plane, np.float32)), size, crop, orientation)
        for plane in planes.transpose(2, 0, 1)
    ]
    return np.dstack(list(map(np.asarray, fitted))).clip(low, high)
