"""Arrays that can be computed again: images, features and labels, each with a checksum."""

import io
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from ..methods.fingerprint import digest
from ..plugin.arrays import batches
from .atomic import atomic, read_json, write_json


class Cache:
    def __init__(self, root: Path) -> None:
        self.root = root

    @staticmethod
    def file_names(names: Iterable[str]) -> list[str]:
        return [f"{name}.{extension}" for name in names for extension in ("npy", "json")]

    def write(self, name: str, array: np.ndarray, meta: dict[str, Any] | None = None) -> None:
        header = io.BytesIO()
        layout = {"descr": array.dtype.str, "fortran_order": False, "shape": array.shape}
        np.lib.format.write_array_header_1_0(header, layout)
        checksum = zlib.crc32(header.getvalue())
        with atomic(self.root / f"{name}.npy") as file:
            file.write(header.getvalue())
            for block in map(np.ascontiguousarray, batches(array)):
                file.write(block.data)
                checksum = zlib.crc32(block.data, checksum)
        self.write_meta(name, {**(meta or {}), "crc32": checksum})

    def write_meta(self, name: str, meta: dict[str, Any]) -> None:
        write_json(self.root / f"{name}.json", {"digest": digest(meta), "meta": meta})

    def read(self, name: str) -> np.ndarray:
        return np.asarray(np.load(self.root / f"{name}.npy", mmap_mode="r"))

    def meta(self, name: str) -> dict[str, Any] | None:
        entry = read_json(self.root / f"{name}.json")
        is_whole = isinstance(entry, dict) and entry.get("digest") == digest(entry.get("meta"))
        return entry["meta"] if is_whole else None

    def is_intact(self, name: str) -> bool:
        meta, checksum = self.meta(name), 0
        if meta is None or not (self.root / f"{name}.npy").is_file():
            return False
        with (self.root / f"{name}.npy").open("rb") as file:
            while block := file.read(1 << 20):
                checksum = zlib.crc32(block, checksum)
        return checksum == meta.get("crc32")
