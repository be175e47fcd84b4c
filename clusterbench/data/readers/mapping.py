"""Arrays that lie in files rather than in memory: an `.npz` file's own, and those that we build."""

import struct
import tempfile
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import numpy as np

from ...errors import InputError
from ...plugin.arrays import batches
from .heldout import parse_split

MAPPED_FROM = 32 << 20  # bytes; a smaller array is simply read


def mapped(blocks: Iterable[np.ndarray], dtype: Any, scratch: Path) -> np.ndarray:
    """The blocks' rows as one array, which lies in a nameless file rather than in memory."""
    with tempfile.TemporaryFile(dir=scratch) as file:
        for block in blocks:
            file.write(np.ascontiguousarray(block, dtype).data)
        file.flush()
        return np.asarray(np.memmap(file, dtype, mode="r")).reshape(-1, *block.shape[1:])


class NamedArrays:
    """An `.npz` file's arrays. Each is read only if it is taken."""

    def __init__(self, archive: zipfile.ZipFile, scratch: Path) -> None:
        self.archive, self.scratch = archive, scratch
        self.shapes: dict[str, tuple[int, ...]] = {}
        self.pickled = set()
        for name in (name[:-4] for name in archive.namelist() if name.endswith(".npy")):
            with archive.open(f"{name}.npy") as file:
                self.shapes[name], _, dtype = _read_header(file)
            if dtype.hasobject:
                self.pickled.add(name)
        self.left = {name: parse_split(name) for name in self.shapes}

    def find(self, wanted: Iterable[str], role: str | None, ndim: int = 1) -> str | None:
        """The array of this split with the earliest of the wanted names."""
        found = (
            name
            for rest in wanted
            for name, parsed in self.left.items()
            if parsed == (role, rest) and len(self.shapes[name]) >= ndim
        )
        return next(found, None)

    def take(self, name: str) -> np.ndarray:
        del self.left[name]
        if name in self.pickled:
            raise InputError(f"{name} holds Python objects: save it as numbers, or .astype(str)")
        entry = self.archive.getinfo(f"{name}.npy")
        with self.archive.open(entry) as file:
            if entry.file_size < MAPPED_FROM:
                return np.lib.format.read_array(file)
            shape, is_fortran, dtype = _read_header(file)
            if entry.compress_type == zipfile.ZIP_STORED:
                content = _in_place(str(self.archive.filename), entry)[file.tell() :]
            else:
                blocks = (np.frombuffer(b, np.uint8) for b in iter(lambda: file.read(1 << 20), b""))
                content = mapped(blocks, np.uint8, self.scratch)
        return content.view(dtype).reshape(shape, order="F" if is_fortran else "C")

    def join(self, parts: list[np.ndarray]) -> np.ndarray:
        if len(parts) == 1:
            return parts[0]
        if sum(part.nbytes for part in parts) < MAPPED_FROM:
            return np.concatenate(parts)
        blocks = (block for part in parts for block in batches(part))
        return mapped(blocks, np.result_type(*parts), self.scratch)


def _in_place(path: str, entry: zipfile.ZipInfo) -> np.ndarray:
    """An uncompressed entry's bytes. They follow a header that ends with two lengths."""
    rest = np.asarray(np.memmap(path, np.uint8, "r"))[entry.header_offset :]
    content = rest[30 + sum(struct.unpack("<HH", rest[26:30].data)) :][: entry.file_size]
    checksum = 0
    for block in batches(content):
        checksum = zlib.crc32(block.data, checksum)
    if checksum != entry.CRC:
        raise zipfile.BadZipFile(f"{entry.filename} is damaged")
    return content


def _read_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    if np.lib.format.read_magic(file) == (1, 0):
        return np.lib.format.read_array_header_1_0(file)
    return np.lib.format.read_array_header_2_0(file)
