"""Arrays that can be computed again: images, features and labels, each with a checksum."""

import io
import math
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from .atomic import atomic, read_json, write_json
from .digest import array_digest, digest
from .manifest import MARKER
from .mapped import batches

Piece = tuple[np.ndarray, np.ndarray]  # positions, and the rows that go there


class Cache:
    def __init__(self, root: Path) -> None:
        self.root = root

    @classmethod
    def at(cls, folder: Path) -> "Cache":
        """In a folder that holds someone else's files, we keep to a subfolder."""
        is_shared = folder.is_dir() and any(folder.iterdir()) and not (folder / MARKER).exists()
        return cls(folder / "clusterbench-cache" if is_shared else folder)

    def create(self) -> None:
        self.root.mkdir(parents=True, exist_ok=True)
        (self.root / MARKER).touch()

    @staticmethod
    def file_names(names: Iterable[str]) -> list[str]:
        return [f"{name}.{extension}" for name in names for extension in ("npy", "json")]

    def write(self, name: str, array: np.ndarray, meta: Any = None) -> None:
        header = _header(array.shape, array.dtype)
        checksum = zlib.crc32(header)
        with atomic(self.root / f"{name}.npy") as file:
            file.write(header)
            for block in map(_as_bytes, batches(array)):
                file.write(block)
                checksum = zlib.crc32(block, checksum)
        self.write_meta(name, meta, checksum)

    def write_pieces(
        self, name: str, count: int, pieces: Iterable[Piece], meta: Any = None
    ) -> None:
        """An array of `count` rows that arrive in any order, and never all in memory."""
        with atomic(self.root / f"{name}.npy") as file:
            start = 0
            for positions, rows in pieces:
                start = start or file.write(_header((count, *rows.shape[1:]), rows.dtype))
                content, size = _as_bytes(rows), rows.itemsize * math.prod(rows.shape[1:])
                # Plain writes: with a map, a full disk would end the process rather than raise.
                firsts = [0, *(np.flatnonzero(np.diff(positions) != 1) + 1).tolist()]
                places = positions[firsts].tolist()
                for first, end, place in zip(firsts, [*firsts[1:], len(rows)], places):
                    file.seek(start + place * size)
                    file.write(content[first * size : end * size])
            file.flush()
            with open(file.name, "rb") as written:
                checksum = _checksum(written)
        self.write_meta(name, meta, checksum)

    def keep(self, array: np.ndarray) -> str:
        """Cache an array under a hash of its content, and return that name."""
        name = f"data-{array_digest(batches(array), array.shape, array.dtype)}"
        if not self.is_intact(name):
            self.write(name, array)
        return name

    def read(self, name: str) -> np.ndarray:
        return np.asarray(np.load(self.root / f"{name}.npy", mmap_mode="r"))

    def write_meta(self, name: str, meta: Any, checksum: int | None = None) -> None:
        entry = {"digest": digest(meta, checksum), "meta": meta, "crc32": checksum}
        write_json(self.root / f"{name}.json", entry)

    def meta(self, name: str) -> Any:
        return self._entry(name).get("meta")

    def checksum(self, name: str) -> int | None:
        return self._entry(name).get("crc32")

    def is_intact(self, name: str) -> bool:
        try:
            with (self.root / f"{name}.npy").open("rb") as file:
                return self.checksum(name) == _checksum(file)
        except FileNotFoundError:
            return False

    def _entry(self, name: str) -> dict[str, Any]:
        entry = read_json(self.root / f"{name}.json")
        if not isinstance(entry, dict):
            return {}
        return entry if entry.get("digest") == digest(entry.get("meta"), entry.get("crc32")) else {}


def _header(shape: tuple[int, ...], dtype: np.dtype) -> bytes:
    header = io.BytesIO()
    layout = {"descr": np.lib.format.dtype_to_descr(dtype), "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, layout)
    return header.getvalue()


def _as_bytes(array: np.ndarray) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def _checksum(file: BinaryIO) -> int:
    checksum = 0
    while block := file.read(1 << 20):
        checksum = zlib.crc32(block, checksum)
    return checksum
