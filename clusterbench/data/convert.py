"""Arrays as users hold them, turned into uint8 (n, height, width, channels)."""

import math
from typing import Any

import numpy as np

from ..errors import InputError
from ..plugin.arrays import batches

LAYOUTS = ("nhwc", "nchw")
_CHANNELS = (1, 3, 4)
_NOMINAL_TOPS = (255, 1023, 4095, 16383, 65535)


def as_images(
    data: Any, layout: str | None = None, value_range: tuple[float, float] | None = None
) -> np.ndarray:
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise InputError("the images differ in size: resize them, or pass them as files") from error
    if not array.size:
        raise InputError("there are no images")
    if array.dtype.kind not in "buif":
        raise InputError(f"images must hold numbers, not {array.dtype}")
    array = _channels_last(array, layout)
    if array.dtype != np.uint8 or value_range or all(b.max() <= 1 for b in batches(array)):
        low, high = _scale(array, value_range)
        converted = np.empty(array.shape, np.uint8)
        for block, target in zip(batches(array), batches(converted, _rows(array))):
            target[:] = to_uint8(block, low, high)
        array = converted
    if array.shape[3] == 4:
        array = np.concatenate([on_white(block) for block in batches(array)])
    if array.shape[3] == 3 and all((b == b[..., :1]).all() for b in batches(array)):
        array = array[..., :1]
    return array


def _rows(array: np.ndarray) -> int:
    return len(next(batches(array)))


def _channels_last(array: np.ndarray, layout: str | None) -> np.ndarray:
    if array.ndim == 3:
        return array[..., None]
    if array.ndim != 4:
        raise InputError(
            f"images have shape {array.shape}; reshape them to (n, height, width), with or "
            "without a channel axis"
        )
    if layout is None:
        first, last = array.shape[1] in _CHANNELS, array.shape[3] in _CHANNELS
        if first == last:
            raise InputError(
                f"cannot tell which axis of {array.shape} holds the channels: "
                "set layout=nhwc or layout=nchw, as in images.npy[layout=nchw]"
            )
        layout = "nchw" if first else "nhwc"
    array = array.transpose(0, 2, 3, 1) if layout == "nchw" else array
    if array.shape[3] not in _CHANNELS:
        raise InputError(f"images have {array.shape[3]} channels; 1, 3 and 4 (RGBA) are supported")
    return array


def _scale(array: np.ndarray, value_range: tuple[float, float] | None) -> tuple[float, float]:
    extremes = np.array([(block.min(), block.max()) for block in batches(array)], float)
    if not np.isfinite(extremes).all():
        index = next(i for i, image in enumerate(array) if not np.isfinite(image).all())
        raise InputError(f"image {index} holds NaN or infinite values")
    if value_range:
        return value_range
    low, high = extremes.min(), extremes.max()
    slack = 0.02  # resampling overshoots a little
    if low >= -slack and high <= 1 + slack:
        return 0, 1
    if low >= -1 - slack and high <= 1 + slack:
        return -1, 1
    is_integer = array.dtype.kind in "iu"
    if low >= 0 and high <= 255 and (is_integer or high >= 16):
        return 0, 255
    if low >= 0 and is_integer:
        return deep_scale(low, high, stretch=True)
    raise InputError(
        f"pixel values run from {low:g} to {high:g}, which is none of 0..1, -1..1 and 0..255: "
        f"name black and white, as in images.npy[value_range=({math.floor(low)},{math.ceil(high)})]"
    )


def deep_scale(low: float, high: float, stretch: bool) -> tuple[float, float]:
    """Black and white for 16-bit or float data: its bit depth's range if it uses that well."""
    top = next((top for top in (1, *_NOMINAL_TOPS) if high <= top), high)
    is_faint = stretch and high - low < top / 4
    return (low, high) if high > low and (low < 0 or is_faint) else (0, top)


def to_uint8(values: np.ndarray, low: float, high: float) -> np.ndarray:
    scaled = (values.astype(np.float32) - np.float32(low)) * np.float32(255 / (high - low))
    return scaled.round().clip(0, 255).astype(np.uint8)


def on_white(rgba: np.ndarray) -> np.ndarray:
    alpha = rgba[..., 3:] / np.float32(255)
    return (rgba[..., :3] * alpha + 255 * (1 - alpha)).round().astype(np.uint8)
