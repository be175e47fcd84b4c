"""The Multi-AE paper's views of an image."""

from typing import Literal

import numpy as np
from scipy import ndimage
from torch import Tensor
from torch.nn import functional as F

import clusterbench

View = Literal["color", "gray", "sobel"]
SIZES = {"color": 32, "gray": 64, "sobel": 64}
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_STRONGEST_EDGE = 255 * 20**0.5
_EDGE_BLUR = 1.5  # pixels; thin edges of two similar shapes would otherwise never overlap


def make_view(images: np.ndarray, view: View, enhance: bool = True) -> np.ndarray:
    """uint8 images at the view's own size. Without `enhance`, they are just as in the paper."""
    resized = (
        clusterbench.resize(batch, SIZES[view]) for batch in clusterbench.batches(images, 512)
    )
    if view == "color":
        return np.concatenate([_with_more_hue(batch) if enhance else batch for batch in resized])
    return np.concatenate([_grey_view(batch, view, enhance) for batch in resized])


def _with_more_hue(images: np.ndarray) -> np.ndarray:
    """Hue at twice its usual weight, since brightness has the grey views to speak for it."""
    hue = images - images.mean(axis=3, keepdims=True, dtype=np.float32)
    return (128 + 0.7 * (images + hue - 128)).round().clip(0, 255).astype(np.uint8)


def _grey_view(images: np.ndarray, view: View, enhance: bool) -> np.ndarray:
    grey = images @ _LUMA if images.shape[3] == 3 else images[..., 0].astype(np.float32)
    if view == "sobel":
        strength = np.hypot(_sobel(grey, 1, 2), _sobel(grey, 2, 1)) / _STRONGEST_EDGE
        if enhance:
            strength = ndimage.gaussian_filter(np.sqrt(strength), (0, _EDGE_BLUR, _EDGE_BLUR))
        grey = 255 * strength
    return grey.round().astype(np.uint8)[..., None]


def _sobel(grey: np.ndarray, across: int, along: int) -> np.ndarray:
    return ndimage.correlate1d(ndimage.correlate1d(grey, [-1, 0, 1], across), [1, 2, 1], along)


def normalise_each(x: Tensor) -> Tensor:
    """Each image with mean 0 and variance 1, so that brightness and contrast sort nothing."""
    return F.layer_norm(x.flatten(1), [x[0].numel()])
