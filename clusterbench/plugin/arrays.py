"""Small array operations that the harness and its plugins share."""

import mmap
from collections.abc import Iterator

import numpy as np

BATCH_BYTES = 16 << 20
PREVIEW_COUNT = 400


def batches(array: np.ndarray, size: int | None = None) -> Iterator[np.ndarray]:
    """Consecutive slices of `size` rows. A memory-mapped array never becomes resident in full."""
    size = size or max(1, BATCH_BYTES // max(1, array[:1].nbytes))
    mapping = _read_only_mapping(array)
    for start in range(0, len(array), size):
        yield array[start : start + size]
        if mapping is not None and array.nbytes > 8 * BATCH_BYTES:
            mapping.madvise(mmap.MADV_DONTNEED)


def take(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A copy of those rows. A memory-mapped array never becomes resident in full."""
    mapping = _read_only_mapping(array)
    if mapping is None or array.nbytes <= 32 * BATCH_BYTES:
        return array[rows]
    taken = np.empty((len(rows), *array.shape[1:]), array.dtype)
    # The system maps up to 2 MB around each row that is touched.
    order = np.argsort(rows)
    for part in np.split(order, np.flatnonzero(np.diff(rows[order] * 32 // len(array))) + 1):
        taken[part] = array[rows[part]]
        mapping.madvise(mmap.MADV_DONTNEED)
    return taken


def _read_only_mapping(array: np.ndarray) -> mmap.mmap | None:
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    can_release = hasattr(mmap, "MADV_DONTNEED") and isinstance(owner, mmap.mmap)
    return owner if can_release and memoryview(owner).readonly else None  # type: ignore


def flatten(data: np.ndarray) -> np.ndarray:
    """Float32 rows: images become their pixels in 0..1, and features stay as they are."""
    if data.ndim > 2:
        return np.divide(data.reshape(len(data), -1), 255, dtype=np.float32)
    return np.asarray(data, dtype=np.float32)


def resize(images: np.ndarray, size: int | tuple[int, int]) -> np.ndarray:
    """uint8 images of shape (n, height, width, channels) at a new size, antialiased."""
    from PIL import Image

    height, width = (size, size) if isinstance(size, int) else size
    if images.shape[1:3] == (height, width):
        return images
    resized = np.empty((len(images), height, width, images.shape[3]), np.uint8)
    for image, target in zip((image for batch in batches(images) for image in batch), resized):
        picture = Image.fromarray(image[..., 0] if image.shape[2] == 1 else image)
        target[:] = np.atleast_3d(
            np.asarray(picture.resize((width, height), Image.Resampling.BICUBIC))
        )
    return resized


def sample_indices(total: int, count: int | None) -> np.ndarray:
    """A sorted random sample that depends on nothing but its two arguments."""
    # RandomState's stream is frozen for good; Generator's may change between numpy releases.
    return np.sort(np.random.RandomState(0).permutation(total)[:count])


def fixed_sample(rows: np.ndarray, count: int | None) -> np.ndarray:
    """At most `count` of the rows, always the same ones."""
    return rows if count is None or len(rows) <= count else rows[sample_indices(len(rows), count)]


def preview_indices(total: int) -> np.ndarray:
    """The images that the report's pictures show."""
    return sample_indices(total, PREVIEW_COUNT)
