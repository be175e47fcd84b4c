"""Arrays as users hold them, turned into uint8 (n, height, width, channels)."""

import math
from typing import Any

import numpy as np

from ..errors import InputError
from ..plugin.arrays import batches

_CHANNELS = (1, 3, 4)
LEVELS = 3
_NOMINAL_TOPS = (1, 255, 1023, 4095, 16383, 65535)
_NEARLY_BLACK = 1 / 15  # of white; 12 bits beside 16 reach 1/16


def as_images(
    data: Any, layout: str | None = None, value_range: tuple[float, float] | None = None
) -> np.ndarray:
    array = _channels_last(_numbers(data), layout)
    low, high = _scale(array, value_range)
    if array.dtype != np.uint8 or (low, high) != (0, 255):
        converted = np.empty(array.shape, np.uint8)
        for block, target in zip(batches(array), batches(converted, _rows(array))):
            target[:] = to_uint8(block, low, high)
        array = converted
    if array.shape[3] == 4:
        array = np.concatenate([on_white(block) for block in batches(array)])
    if array.shape[3] == 3 and all((b == b[..., :1]).all() for b in batches(array)):
        array = array[..., :1]
    return array


def scale_of(
    data: Any, layout: str | None = None, value_range: tuple[float, float] | None = None
) -> tuple[float, float]:
    """The black and white that `as_images` uses, with which to treat further images alike."""
    low, high = _scale(_channels_last(_numbers(data), layout), value_range)
    return float(low), float(high)


def _numbers(data: Any) -> np.ndarray:
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise InputError("the images differ in size: resize them, or pass them as files") from error
    if not array.size:
        raise InputError("there are no images")
    if array.dtype.kind not in "buif":
        raise InputError(f"images must hold numbers, not {array.dtype}")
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
    if array.dtype == np.uint8:
        return value_range or (0, 1 if all(block.max() <= 1 for block in batches(array)) else 255)
    axes = (1, 2, 3)
    extremes = [(block.min(axes), block.max(axes)) for block in batches(array)]
    lows, highs = np.concatenate(extremes, axis=1, dtype=float)
    if not (is_finite := np.isfinite(lows) & np.isfinite(highs)).all():
        raise InputError(f"image {is_finite.argmin()} holds NaN or infinite values")
    if value_range:
        return value_range
    low, high = lows.min(), highs.max()
    black, white = _usual_range(low, high, is_integer=array.dtype.kind != "f")
    if array.dtype.kind == "f" and 0 < high - low < (white - black) / 8:
        black, white = low, high
    is_lost = (highs > lows) & (highs - black <= (white - black) * _NEARLY_BLACK)
    if (array.dtype.kind == "f" or white > 255) and is_lost.mean() > 0.1:
        raise _unlike_scales(highs[is_lost], len(array), black, white)
    return black, white


def _usual_range(low: float, high: float, is_integer: bool) -> tuple[float, float]:
    slack = 0.02  # resampling overshoots a little
    if low >= -slack and high <= 1 + slack:
        return 0, 1
    if low >= -1 - slack and high <= 1 + slack:
        return -1, 1
    if low >= 0 and high <= 255 and (is_integer or high >= 16):
        return 0, 255
    if low >= 0 and is_integer:
        return deep_scale(low, high, stretch=True)
    raise InputError(
        f"pixel values run from {low:g} to {high:g}, which is none of 0..1, -1..1 and 0..255: "
        f"name black and white, as in images.npy[value_range=({math.floor(low)},{math.ceil(high)})]"
    )


def deep_levels(pixels: np.ndarray) -> np.ndarray:
    """What `deep_scales` needs to know of one file: its darkest, bright and brightest values."""
    return np.quantile(pixels, [0, 0.99, 1])


def deep_scales(
    levels: np.ndarray, value_range: tuple[float, float] | None, stretch: bool
) -> np.ndarray:
    """Black and white for each file: one pair for all that have the same bit depth."""
    if value_range:
        return np.tile(np.array(value_range, float), (len(levels), 1))
    low, bright, high = np.asarray(levels, float).T
    # Floats in 0..1 cannot share a scale with whole numbers: they would be black beside them.
    is_fraction = (low >= 0) & (high > 0) & (high <= 1) & (high.max() > 16)
    # A few hot pixels must not crush everything else.
    top = bright.max() if high.max() > 8 * bright.max() > 0 else high.max()
    black, white = deep_scale(low[~is_fraction].min(), top, stretch)
    scales = np.where(is_fraction[:, None], (0.0, 1.0), (black, white))
    is_lost = ~is_fraction & (high > low) & (high - black <= (white - black) * _NEARLY_BLACK)

    # Files that stand apart from all brighter ones, and fill a smaller depth, have that depth.
    order = np.argsort(high)
    for group in np.split(order, np.flatnonzero(high[order][1:] > 3 * high[order][:-1]) + 1):
        depth = _nominal_top(high[group].max())
        if is_lost[group].all() and high[group].max() - low[group].min() > depth / 4:
            scales[group], is_lost[group] = (0, depth), False
    if is_lost.mean() > 0.25:
        raise _unlike_scales(high[is_lost], len(levels), black, white)
    return scales


def deep_scale(low: float, high: float, stretch: bool) -> tuple[float, float]:
    """Black and white for 16-bit or float data: its bit depth's range if it uses that well."""
    top = _nominal_top(high)
    is_faint = high - low < top / (4 if stretch else 16)
    return (low, high) if high > low and (low < 0 or is_faint) else (0, top)


def _nominal_top(high: float) -> float:
    return next((top for top in _NOMINAL_TOPS if high <= top), high)


def _unlike_scales(dim: np.ndarray, count: int, black: float, white: float) -> InputError:
    return InputError(
        f"{len(dim)} of {count} images reach only {dim.max():g} where white is {white:g}, and "
        "would be nearly black. If their bit depths or ranges differ, save them alike; if they "
        f"are truly dark, name black and white, as in [value_range=({black:g},{white:g})]"
    )


def to_uint8(values: np.ndarray, low: float, high: float) -> np.ndarray:
    scaled = (values.astype(np.float32) - np.float32(low)) * np.float32(255 / (high - low))
    return scaled.round().clip(0, 255).astype(np.uint8)


def on_white(rgba: np.ndarray) -> np.ndarray:
    alpha = rgba[..., 3:] / np.float32(255)
    return (rgba[..., :3] * alpha + 255 * (1 - alpha)).round().astype(np.uint8)
