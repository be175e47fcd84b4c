"""Colours under a file's ICC profile, turned into sRGB."""

import functools
import io

import numpy as np
from PIL import Image, ImageCms

_LEVELS = np.arange(0, 256, 15, dtype=np.uint8)
_PROBE = np.stack(np.meshgrid(_LEVELS, _LEVELS, _LEVELS), axis=-1).reshape(1, -1, 3)


def to_srgb(image: Image.Image, profile: object) -> Image.Image:
    """Grey stays grey; RGB and CMYK become RGB."""
    transform = transform_for(profile, image.mode)
    shown = transform.apply(image) if transform else image
    mode = "L" if image.mode == "L" else "RGB"
    return shown if shown.mode == mode else shown.convert(mode)


def transform_for(profile: object, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None where a viewer would change nothing: no profile, a damaged one, or sRGB's own."""
    return _transform(profile, mode) if profile and isinstance(profile, bytes) else None


@functools.lru_cache(maxsize=16)  # a camera gives every photo the same profile
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        srgb = ImageCms.createProfile("sRGB")
        transform = ImageCms.buildTransform(io.BytesIO(profile), srgb, mode, "RGB")
    except ImageCms.PyCMSError:
        return None
    probe = Image.fromarray(_PROBE).convert(mode)
    change = np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"))
    return transform if np.abs(change).max() > 1 else None
