"""Small pictures of the images, uncropped, for the sheets and the page."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from ..plugin.arrays import take

THUMBNAIL_SIDE, _MOST_SHARP = 96, 20_000


def thumbnail_size(pixels: np.ndarray, sizes: np.ndarray) -> int | None:
    """A size that is worth decoding for, if `pixels` are too coarse or needlessly large."""
    side = max(pixels.shape[1:3])
    is_coarse = side < THUMBNAIL_SIDE <= np.median(sizes.max(axis=1)) and len(sizes) <= _MOST_SHARP
    return THUMBNAIL_SIDE if is_coarse or side > 2 * THUMBNAIL_SIDE else None


@dataclass(frozen=True)
class Thumbnails:
    pixels: np.ndarray  # all of one shape, and so perhaps stretched
    sizes: np.ndarray  # the originals' widths and heights

    def pictures(self, rows: np.ndarray, side: int) -> list[Image.Image]:
        """In their own proportions, with the longer side at `side`."""
        sizes = self.sizes[rows]
        sizes = np.maximum(1, np.round(side * sizes / sizes.max(axis=1, keepdims=True))).astype(int)
        return [
            _picture(image).resize(size, Image.Resampling.BICUBIC)
            for image, size in zip(take(self.pixels, rows), sizes.tolist())
        ]

    def atlas(self, rows: np.ndarray, n_columns: int) -> Image.Image:
        """A square grid, filled row by row."""
        height, width, channels = self.pixels.shape[1:]
        tiles = np.zeros((n_columns**2, height, width, channels), np.uint8)
        tiles[: len(rows)] = take(self.pixels, rows)
        grid = tiles.reshape(n_columns, n_columns, height, width, channels).swapaxes(1, 2)
        return _picture(grid.reshape(n_columns * height, n_columns * width, channels))


def _picture(image: np.ndarray) -> Image.Image:
    return Image.fromarray(image[..., 0] if image.shape[2] == 1 else image)
