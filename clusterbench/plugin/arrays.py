"""Small array operations that the harness and its plugins share."""

import numpy as np

from ..files.mapped import batches as batches
from ..files.mapped import take as take

PREVIEW_COUNT = 400


def flatten(data: np.ndarray) -> np.ndarray:
    """Float32 rows: images become their pixels in 0..1, and features stay as they are."""
    if data.ndim > 2:
        return np.divide(data.reshape(len(data), -1), 255, dtype=np.float32)
    return np.asarray(data, dtype=np.float32)


def resize(images: np.ndarray, size: int | tuple[int, int], crop: bool = False) -> np.ndarray:
    """uint8 images of shape (n, height, width, channels) at a new size, antialiased.

    `crop` takes the largest centred part of that shape, rather than stretching.
    """
    from PIL import Image, ImageOps

    height, width = (size, size) if isinstance(size, int) else size
    if images.shape[1:3] == (height, width):
        return images
    fit = ImageOps.fit if crop else Image.Image.resize
    resized = np.empty((len(images), height, width, images.shape[3]), np.uint8)
    for image, target in zip((image for batch in batches(images) for image in batch), resized):
        picture = Image.fromarray(image[..., 0] if image.shape[2] == 1 else image)
        target[:] = np.atleast_3d(
            np.asarray(fit(picture, (width, height), Image.Resampling.BICUBIC))
        )
    return resized


def fixed_shuffle(total: int) -> np.ndarray:
    # RandomState's stream is frozen for good; Generator's may change between numpy releases.
    return np.random.RandomState(0).permutation(total)


def sample_indices(total: int, count: int | None) -> np.ndarray:
    """A sorted random sample that depends on nothing but its two arguments."""
    return np.sort(fixed_shuffle(total)[:count])


def fixed_sample(rows: np.ndarray, count: int | None) -> np.ndarray:
    """At most `count` of the rows, always the same ones."""
    return (
        rows
        if count is None or len(rows) <= count
        else take(rows, sample_indices(len(rows), count))
    )


def preview_indices(total: int) -> np.ndarray:
    """The images that the report's pictures show."""
    return sample_indices(total, PREVIEW_COUNT)
