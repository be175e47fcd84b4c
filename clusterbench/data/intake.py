"""New images, made ready for a fitted model just as its own data set was."""

import dataclasses
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from .convert import as_images, deep_scales
from .dataset import Dataset, column_names, is_dataframe
from .decode import Files, decode, pixels_of
from .frames import Conversion, Frame
from .selection import checked_table

_FILES_AT_ONCE = 256


@dataclass(frozen=True)
class Intake:
    frame: Frame
    conversion: Conversion

    def blocks(
        self, images: Any, feature_names: Sequence[str] = ()
    ) -> Iterator[Files | np.ndarray]:
        """From an array, a list of files, one file or a folder; or a DataFrame, by its names."""
        if len(self.frame.shape) == 1:
            rows = _columns_of(images, feature_names) if is_dataframe(images) else images
            table = checked_table(np.asarray(rows))
            if table.shape[1:] != self.frame.shape:
                raise InputError(f"expected {self.frame.shape[0]} columns, not {table.shape[1]}")
            yield self.conversion.narrow(table)
            return
        if isinstance(images, str | os.PathLike):
            images = image_files(os.fspath(images)) if os.path.isdir(images) else [images]
        if not len(images):
            raise InputError("there are no images")
        if Dataset(images).is_files:
            for start in range(0, len(images), _FILES_AT_ONCE):
                paths = images[start : start + _FILES_AT_ONCE]
                yield self._scaled(Files(list(map(os.fspath, paths))))
        else:
            yield self._converted(np.asarray(images))

    def read(self, block: Files | np.ndarray) -> np.ndarray:
        return pixels_of(block, self.frame)

    def _converted(self, array: np.ndarray) -> np.ndarray:
        # A few dark images would be given another range than the data set as a whole was.
        if array.dtype.str == self.conversion.dtype:
            return as_images(array, self.conversion.layout, self.conversion.scale)
        return as_images(array, None, (0, 255) if array.dtype == np.uint8 else None)

    def _scaled(self, files: Files) -> Files:
        if self.conversion.scale and not self.conversion.dtype:
            return dataclasses.replace(
                files, scales=np.tile(self.conversion.scale, (len(files), 1))
            )
        facts = decode(files, Frame((8, 8, 3))).facts
        scales = np.zeros((len(files), 2))
        if (deep := facts["is_deep"]).any():
            scales[deep] = deep_scales(facts["levels"][deep], None, False)
        return dataclasses.replace(files, scales=scales)


def _columns_of(frame: Any, wanted: Sequence[str]) -> np.ndarray:
    names = column_names(frame)
    if not wanted and names != (wanted := list(map(str, range(len(names))))):
        raise InputError("the model's columns have no names: pass an array, in the same order")
    counts = Counter(names)
    for name in wanted:
        if counts[name] != 1:
            raise InputError(f"expected one column named {name}, and found {counts[name]}")
    positions = {name: position for position, name in enumerate(names)}
    try:
        return frame.iloc[:, [positions[name] for name in wanted]].to_numpy(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"features must be numbers: {error}") from None


def image_files(folder: str) -> list[str]:
    from .imagefile import is_image
    from .listing import sort_key, walk

    return sorted(filter(is_image, walk(folder)), key=sort_key)
