import functools
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import PositiveInt

import clusterbench

_BATCH_PIXELS = 50_000  # keeps every intermediate array in the processor's cache
_EPSILON = 1e-5


@dataclass
class HOG(clusterbench.Encoder):
    """Histograms of oriented gradients (Dalal and Triggs, 2005), with scikit-image's values.

    Blocks are normalised by L2-Hys, and each pixel of a colour image takes its strongest channel.
    The default `cell_size` gives about 8 x 8 cells.
    """

    cell_size: PositiveInt | None = None
    orientations: PositiveInt = 9
    block_size: PositiveInt = 2
    size: PositiveInt | None = None

    deterministic = True
    per_image = True

    @property
    def image_size(self) -> int | None:
        return self.size

    def transform(self, images: np.ndarray) -> np.ndarray:
        side = min(images.shape[1:3])
        cell = self.cell_size or min(side, max(2, round(side / 8)))
        if cell > side:
            raise clusterbench.InputError(f"cell_size={cell} is larger than the images ({side} px)")
        batch_size = max(1, _BATCH_PIXELS // images[0, ..., 0].size)
        first = self._encode(images[:1], cell)
        features = np.empty((len(images), first.shape[1]), np.float32)
        for index, batch in enumerate(clusterbench.batches(images, batch_size)):
            features[index * batch_size :][:batch_size] = self._encode(batch, cell)
        return features

    def _encode(self, images: np.ndarray, cell: int) -> np.ndarray:
        count, rows, columns = len(images), images.shape[1] // cell, images.shape[2] // cell
        gradient = _gradient_codes(images)[:, : rows * cell, : columns * cell]
        magnitudes, bins = _tables(self.orientations)
        slots = _slots(count, rows, columns, cell, self.orientations) + bins.take(gradient)
        shape = count, rows, columns, self.orientations
        sums = np.bincount(slots.ravel(), magnitudes.take(gradient).ravel(), np.prod(shape))
        return self._normalised_blocks(sums.astype(np.float32).reshape(shape) / cell**2)

    def _normalised_blocks(self, cells: np.ndarray) -> np.ndarray:
        block = min(self.block_size, *cells.shape[1:3])
        windows = sliding_window_view(cells, (block, block), axis=(1, 2))
        blocks = windows.transpose(0, 1, 2, 4, 5, 3).reshape(-1, block * block * self.orientations)
        clipped = np.minimum(_unit_length(blocks), np.float32(0.2))
        return _unit_length(clipped).reshape(len(cells), -1)


def _unit_length(blocks: np.ndarray) -> np.ndarray:
    return blocks * (1 / np.sqrt(np.einsum("ij,ij->i", blocks, blocks) + _EPSILON**2))[:, None]


def _gradient_codes(images: np.ndarray) -> np.ndarray:
    """Each pixel's place in the tables. Differences of bytes can take only 511 x 511 values."""
    planes = np.ascontiguousarray(images.transpose(3, 0, 1, 2), np.int32)
    down, across = np.zeros_like(planes), np.zeros_like(planes)
    np.subtract(planes[:, :, 2:], planes[:, :, :-2], out=down[:, :, 1:-1])
    np.subtract(planes.ravel()[2:], planes.ravel()[:-2], out=across.ravel()[1:-1])
    across[..., 0] = across[..., -1] = 0
    codes = down * 511 + across + 255 * 512
    best = codes[0]
    if len(planes) > 1:
        strength = down * down + across * across
        for channel in range(1, len(planes)):
            best += (strength[channel] > strength[0]) * (codes[channel] - best)
            np.maximum(strength[0], strength[channel], out=strength[0])
    return best.astype(np.intp)


@functools.cache
def _tables(orientations: int) -> tuple[np.ndarray, np.ndarray]:
    down, across = np.mgrid[-255:256, -255:256].reshape(2, -1)
    degrees = np.rad2deg(np.arctan2(down, across)) % 180
    bins = np.minimum(degrees // (180 / orientations), orientations - 1)
    return np.hypot(down, across), bins.astype(np.min_scalar_type(orientations))


@functools.lru_cache(4)
def _slots(count: int, rows: int, columns: int, cell: int, orientations: int) -> np.ndarray:
    """Where each pixel's cell starts among all the histograms of a batch."""
    starts = np.arange(count * rows * columns).reshape(count, rows, columns) * orientations
    return starts.repeat(cell, axis=1).repeat(cell, axis=2)
