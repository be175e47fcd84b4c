"""A block of image files, read and decoded. A file is known by a hash of its bytes."""

import concurrent.futures
import dataclasses
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..files.digest import ID, id_of
from .convert import LEVELS, deep_levels, to_uint8
from .frames import Frame, are_grey, pixel_ids

HEADER = np.dtype([("id", ID), ("size", "i4", 2), ("is_grey", "?"), ("has_remark", "?")])
PICTURE = np.dtype([("id", ID), ("is_grey", "?"), ("is_deep", "?"), ("levels", "f8", LEVELS)])
_CHANGED = "it changed, moved or went away while the command ran"


@dataclass(frozen=True)
class Files:
    paths: list[str]
    ids: np.ndarray | None = None  # what each must still be
    scales: np.ndarray | None = None  # black and white, for those with over 8 bits
    contents: list[bytes] | None = None

    def __len__(self) -> int:
        return len(self.paths)

    def read(self, index: int) -> bytes:
        if self.contents is not None:
            return self.contents[index]
        if self.ids is None:
            return Path(self.paths[index]).read_bytes()
        path = Path(self.paths[index])
        content = path.read_bytes() if path.is_file() else b""
        if id_of(content) != self.ids[index : index + 1].tobytes():
            raise InputError(f"{path}: {_CHANGED}. Run the command again")
        return content

    def portable(self) -> "Files":
        """For a machine that does not share our disk."""
        return dataclasses.replace(self, contents=list(map(self.read, range(len(self)))))


@dataclass(frozen=True)
class Decoded:
    facts: np.ndarray  # HEADER or PICTURE, for each file
    pixels: list[np.ndarray]  # in each frame
    errors: dict[int, str]  # by position


def survey(files: Files) -> Decoded:
    from .imagefile import read_header

    facts = np.zeros(len(files), HEADER)

    def read(index: int, content: bytes) -> None:
        header = read_header(content)
        facts[index] = id_of(content), header.size, header.is_grey, bool(header.remark)

    return Decoded(facts, [], _for_each(files, read))


def decode(files: Files, *frames: Frame) -> Decoded:
    """The facts are about the first frame. A file with over 8 bits is black until it has a scale."""
    from .imagefile import read_sizes

    facts = np.zeros(len(files), PICTURE)
    pixels = [np.zeros((len(files), *frame.shape), np.uint8) for frame in frames]
    sizes = [((frame.shape[1], frame.shape[0]), frame.crop) for frame in frames]

    def read(index: int, content: bytes) -> None:
        images = read_sizes(content, sizes)
        if images[0].dtype != np.uint8:
            facts["is_deep"][index], facts["levels"][index] = True, deep_levels(images[0])
            if files.scales is None:
                return
            images = [to_uint8(image, *files.scales[index]) for image in images]
        for image, frame, target in zip(images, frames, pixels):
            target[index] = frame.apply(image[None])[0]

    errors = _for_each(files, read)
    facts["id"], facts["is_grey"] = pixel_ids(pixels[0]), are_grey(pixels[0])
    return Decoded(facts, pixels, errors)


def pixels_of(block: Files | np.ndarray, frame: Frame) -> np.ndarray:
    if not isinstance(block, Files):
        return frame.apply(block)
    decoded = decode(block, frame)
    for index, cause in decoded.errors.items():
        raise InputError(f"{block.paths[index]}: {cause}")
    return decoded.pixels[0]


def _for_each(files: Files, read: Callable[[int, bytes], None]) -> dict[int, str]:
    from PIL import UnidentifiedImageError

    from .imagefile import quieten

    errors = {}

    def read_some(indices: range) -> None:
        for index in indices:
            try:
                read(index, files.read(index))
            except InputError:
                raise
            except UnidentifiedImageError:
                errors[index] = "damaged, or in a format that Pillow cannot read"
            except Exception as error:  # Pillow's decoders raise many kinds
                errors[index] = getattr(error, "strerror", None) or str(error)

    quieten()
    chosen = os.environ.get("OMP_NUM_THREADS", "")
    threads = min(8, (int(chosen) if chosen.isdigit() else 0) or os.cpu_count() or 1)
    with concurrent.futures.ThreadPoolExecutor(threads) as pool:
        list(pool.map(read_some, (range(i, len(files), threads) for i in range(threads))))
    return errors
