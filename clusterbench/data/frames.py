"""The size and channels at which a method receives a data set's images."""

from dataclasses import dataclass, field

import numpy as np

from ..files.digest import ids_of
from ..plugin.arrays import resize

DEFAULT_SIZE = 64  # for image files that are large, or differ in size
LARGEST_KEPT_SIZE = 128
_LUMA = np.array([[0.299], [0.587], [0.114]], np.float32)


@dataclass(frozen=True)
class Frame:
    shape: tuple[int, ...]  # (height, width, channels), or (columns,) for a table
    crop: bool = False

    def apply(self, rows: np.ndarray) -> np.ndarray:
        if len(self.shape) == 1:
            return rows
        height, width, channels = self.shape
        rows = resize(rows, (height, width), self.crop)
        if rows.shape[3] > channels:
            return (rows @ _LUMA).round().astype(np.uint8)
        return rows if rows.shape[3] == channels else rows.repeat(channels, axis=3)


@dataclass(frozen=True)
class Originals:
    """What decides the frame: the images' own sizes."""

    common: tuple[int, int] | None  # height and width, if all agree
    largest: int
    are_square: bool
    are_files: bool
    channels: int

    def frame(self, size: int | None, upscale: bool = True, crop: bool = False) -> Frame:
        if size:
            is_kept = self.largest < size and not upscale
        else:
            is_kept = self.largest <= LARGEST_KEPT_SIZE or not self.are_files
        if self.common and is_kept:
            return Frame((*self.common, self.channels))
        side = (size if upscale else min(size, self.largest)) if size else DEFAULT_SIZE
        return Frame((side, side, self.channels), crop and not self.are_square)


@dataclass(frozen=True)
class Conversion:
    """How a data set's own numbers became pixels or features, so that new ones can follow."""

    dtype: str = ""
    layout: str | None = None
    scale: tuple[float, float] | None = None  # black and white
    origin: dict[str, float] = field(default_factory=dict)  # by column number, where it is not 0

    def narrow(self, table: np.ndarray) -> np.ndarray:
        if self.origin:
            table = np.array(table, float)
            table[:, list(map(int, self.origin))] -= list(self.origin.values())
        with np.errstate(over="ignore"):
            return table.astype(np.float32, copy=False)


def are_grey(images: np.ndarray) -> np.ndarray:
    if images.shape[3] == 1:
        return np.ones(len(images), bool)
    centres = images[:, images.shape[1] // 2, images.shape[2] // 2]
    is_grey = (centres == centres[:, :1]).all(axis=1)  # which settles most of those in colour
    red, green, blue = np.moveaxis(images[is_grey], 3, 0)
    is_grey[is_grey] = ((red == green) & (red == blue)).all(axis=(1, 2))
    return is_grey


def pixel_ids(rows: np.ndarray) -> np.ndarray:
    """A hash of each row. A grey picture has the same one with one channel as with three."""
    if rows.ndim == 4 and rows.shape[3] == 3:
        pairs = zip(np.ascontiguousarray(rows), are_grey(rows).tolist())
        return ids_of(row[..., 0].tobytes() if is_grey else row for row, is_grey in pairs)
    return ids_of(np.ascontiguousarray(rows).reshape(len(rows), -1))
