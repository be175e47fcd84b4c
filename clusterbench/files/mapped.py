"""Reading memory-mapped arrays without their becoming resident."""

import mmap
from collections.abc import Iterator

import numpy as np

BATCH_BYTES = 16 << 20


def batches(array: np.ndarray, size: int | None = None) -> Iterator[np.ndarray]:
    """Consecutive slices of `size` rows. A memory-mapped array never becomes resident in full."""
    size = size or max(1, BATCH_BYTES // max(1, array[:1].nbytes))
    for start in range(0, len(array), size):
        yield array[start : start + size]
        _release(array)


def take(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A copy of those rows. A memory-mapped array never becomes resident in full."""
    if array.nbytes <= 32 * BATCH_BYTES:
        return array[rows]
    taken = np.empty((len(rows), *array.shape[1:]), array.dtype)
    # The system maps up to 2 MB around each row that is touched.
    order = np.argsort(rows)
    for part in np.split(order, np.flatnonzero(np.diff(rows[order] * 32 // len(array))) + 1):
        taken[part] = array[rows[part]]
        _release(array)
    return taken


def writable(array: np.ndarray) -> np.ndarray:
    """Much compiled code refuses read-only arrays. A copy-on-write map costs nothing until used."""
    mapped = array.base
    if isinstance(mapped, np.memmap) and mapped.filename and mapped.shape == array.shape:
        return np.asarray(np.load(mapped.filename, mmap_mode="c"))
    return array


def _release(array: np.ndarray) -> None:
    if array.nbytes <= 8 * BATCH_BYTES or not hasattr(mmap, "MADV_DONTNEED"):
        return
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, mmap.mmap) and memoryview(owner).readonly:
        owner.madvise(mmap.MADV_DONTNEED)
