"""Which images are copies of one picture: exact, resized or recompressed.

Look-alikes, such as two frames of a burst, can differ less than a poor copy does. So a difference
is forgiven only where the two files' sizes or encodings account for it.
"""

import contextlib
import functools
import os
from collections.abc import Callable, Hashable, Sequence

import numpy as np
from PIL import Image
from scipy.cluster.hierarchy import DisjointSet
from scipy.fft import dct
from scipy.spatial import KDTree

from ..plugin.arrays import batches, take

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_OUTLINE, _FINEST = 6, 32  # cosine waves along each side: to search by, and to compare by
_CANDIDATES = 6
_BLOCK = 256
# In grey levels: root mean squares, but for the peak.
_SEARCH_RADIUS = 10.0
_DIFFERENCE, _COLOUR_DIFFERENCE, _ROUNDING, _ROUNDING_PEAK = 4.5, 6.0, 0.6, 3
_SHARE_OF_CONTRAST = 0.12
_ISOLATION = 0.33


def outlines(pixels: np.ndarray) -> np.ndarray:
    """Each image's coarsest shapes, which survive resizing and compression."""
    blocks = batches(pixels, max(1, (1 << 21) // pixels[0].size))
    return np.concatenate([_waves(_grey(b), _OUTLINE).reshape(len(b), -1) for b in blocks])


def looks_of(shapes: np.ndarray) -> np.ndarray:
    """Still coarser, and small enough to be remembered. The brightness comes first."""
    return shapes.reshape(-1, _OUTLINE, _OUTLINE)[:, :4, :4].reshape(-1, 16).astype(np.float16)


def find_originals(
    ids: np.ndarray,
    pixels: np.ndarray | None = None,
    shapes: np.ndarray | None = None,
    sizes: np.ndarray | None = None,
    files: Sequence[str] | None = None,
) -> np.ndarray:
    """For each image, the index of the best copy of its picture; -1 if that is itself.

    `ids` are equal for equal content. `shapes` are the `outlines` of `pixels`, and `sizes` the
    widths and heights of `files`.
    """
    _, firsts, content = np.unique(ids, return_index=True, return_inverse=True)
    original = firsts[content]
    if not (pixels is None or shapes is None or sizes is None):
        best = np.arange(len(ids))
        for copies in _copy_sets(np.sort(firsts), pixels, shapes, sizes, files):
            best[list(copies)] = max(copies, key=functools.partial(_quality, sizes, files))
        original = best[original]
    return np.where(original == np.arange(len(ids)), -1, original)


def _copy_sets(
    distinct: np.ndarray,
    pixels: np.ndarray,
    shapes: np.ndarray,
    sizes: np.ndarray,
    files: Sequence[str] | None,
) -> list[set[int]]:
    pairs, is_isolated = _candidates(shapes[distinct])
    pairs = distinct[pairs]
    is_fit = _have_one_aspect(sizes[pairs])
    pairs, is_isolated = pairs[is_fit], is_isolated[is_fit]
    if not len(pairs):
        return []
    blocks = zip(batches(pairs, _BLOCK), batches(_tolerance(sizes[pairs], is_isolated), _BLOCK))
    measures = [_compare(pixels, sizes, *block) for block in blocks]
    mismatch, is_close, is_same = map(np.concatenate, zip(*measures))
    if files is None:  # an array does not say how it was once saved
        is_same |= is_close & is_isolated
    order = np.lexsort((mismatch, ~is_same))[: np.count_nonzero(is_close | is_same)]
    return _link(
        pairs[order],
        is_same[order],
        lambda index: (*sizes[index].tolist(), files and _encoding(files[index])),
    )


def _candidates(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of near outlines, and whether each pair stands well apart from all other images."""
    tree = KDTree(shapes, leafsize=32, balanced_tree=False)
    found = []
    for rows in batches(tree.indices, 1 << 16):  # in the tree's order, for the processor's cache
        # A copy is far nearer than anything else, so a rough search finds it.
        distances, others = tree.query(
            shapes[rows], _CANDIDATES + 1, eps=2, distance_upper_bound=3 * _SEARCH_RADIUS
        )
        row, rank = np.nonzero((distances < _SEARCH_RADIUS) & (others != rows[:, None]))
        third = np.minimum(distances[row, 2], 3 * _SEARCH_RADIUS)
        is_isolated = (rank < 2) & (distances[row, rank] < _ISOLATION * third)
        ends = np.sort([rows[row], others[row, rank]], axis=0)
        found.append(2 * (ends[0] * len(shapes) + ends[1]) + is_isolated)
    codes = np.sort(np.concatenate(found))
    codes = codes[np.unique(codes // 2, return_index=True)[1]]  # isolated only from both ends
    return np.column_stack(np.divmod(codes // 2, len(shapes))), codes % 2 == 1


def _have_one_aspect(sizes: np.ndarray) -> np.ndarray:
    """Up to the rounding of each side to whole pixels."""
    aspects = np.log(sizes[..., 0] / sizes[..., 1])
    return np.abs(aspects[:, 0] - aspects[:, 1]) <= 0.01 + 2 / sizes.min(axis=(1, 2))


def _tolerance(sizes: np.ndarray, is_isolated: np.ndarray) -> np.ndarray:
    """Compression alone hardly shows in a large picture's thumbnail; crude resizing does."""
    is_resized = (sizes[:, 0] != sizes[:, 1]).any(axis=1)
    compressed = np.clip(100 / sizes.min(axis=(1, 2)), 0.3, 1)
    return np.where(is_resized, np.where(is_isolated, 2.5, 1), compressed)


def _compare(
    pixels: np.ndarray, sizes: np.ndarray, pairs: np.ndarray, tolerance: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair's mismatch; whether a lossy copy could differ so; whether it is only rounding."""
    first, second = (take(pixels, ends).astype(np.float32) for ends in pairs.T)
    difference = first - second
    # Finer waves than these are lost in the smaller file.
    limit = np.clip(sizes[pairs].min(axis=(1, 2)) // 4, 4, _FINEST)[:, None, None]
    rank = np.maximum.outer(np.arange(_FINEST), np.arange(_FINEST))
    waves, changes = (_waves(_grey(images), _FINEST) for images in (first, difference))
    error, contrast = _norm(changes * (rank < limit)), _norm(waves * (rank > 0))
    colour = _norm(_waves(difference.transpose(0, 3, 1, 2), 3)) / np.sqrt(pixels.shape[3])
    allowed = _ROUNDING + tolerance * np.minimum(_DIFFERENCE, _SHARE_OF_CONTRAST * contrast)
    is_close = (error <= allowed) & (colour <= _COLOUR_DIFFERENCE)
    is_same = (error <= _ROUNDING) & (np.abs(difference).max(axis=(1, 2, 3)) <= _ROUNDING_PEAK)
    is_telling = (rank > 0) & (rank < 1.5 * limit)
    mismatch = _beyond_blur(changes * is_telling, waves * is_telling)
    return np.where(is_close, mismatch, np.inf), is_close, is_same


def _beyond_blur(changes: np.ndarray, waves: np.ndarray) -> np.ndarray:
    """The size of the changes that blurring, which damps the finer waves most, does not explain."""
    blur = waves * np.add.outer(np.arange(_FINEST) ** 2, np.arange(_FINEST) ** 2)
    explained = (changes * blur).sum(axis=(1, 2)) / (_norm(blur) + 1e-30)
    return np.sqrt((_norm(changes) ** 2 - explained**2).clip(0))


def _link(
    pairs: np.ndarray, is_same: np.ndarray, rendition: Callable[[int], Hashable]
) -> list[set[int]]:
    """Join the pairs in turn, but never two differing images of one size and encoding."""
    images = np.unique(pairs).tolist()
    sets, renditions = DisjointSet(images), {index: {rendition(index)} for index in images}
    for (first, second), same in zip(pairs.tolist(), is_same):
        ours, theirs = renditions[sets[first]], renditions[sets[second]]
        if (same or ours.isdisjoint(theirs)) and sets.merge(first, second):
            renditions[sets[first]] = ours | theirs
    return [copies for copies in sets.subsets() if len(copies) > 1]


def _encoding(file: str) -> Hashable:
    with contextlib.suppress(Exception), Image.open(file) as image:  # Pillow raises many kinds
        return image.format, image.mode, hash(repr(getattr(image, "quantization", None)))
    return None


def _quality(sizes: np.ndarray, files: Sequence[str] | None, index: int) -> tuple[int, int, int]:
    n_bytes = 0
    with contextlib.suppress(OSError):
        n_bytes = os.path.getsize(files[index]) if files else 0
    return int(sizes[index].prod()), n_bytes, -index


def _grey(images: np.ndarray) -> np.ndarray:
    return images @ _LUMA if images.shape[3] == 3 else images[..., 0].astype(np.float32)


def _waves(planes: np.ndarray, count: int) -> np.ndarray:
    """The lowest cosine coefficients, scaled so that their norm is in grey levels."""
    height, width = planes.shape[-2:]
    return _basis(height, count) @ planes @ _basis(width, count).T


@functools.cache
def _basis(length: int, count: int) -> np.ndarray:
    waves = dct(np.eye(length, dtype=np.float32), axis=0, norm="ortho")[:count] / length**0.5
    return np.pad(waves, ((0, count - len(waves)), (0, 0)))


def _norm(values: np.ndarray) -> np.ndarray:
    return np.linalg.norm(values.reshape(len(values), -1), axis=1)
