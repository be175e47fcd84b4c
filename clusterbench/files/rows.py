"""What one piece of work gives for each image, kept in blocks by the image's content."""

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .cache import Cache, Piece
from .digest import ID, digest


@dataclass(frozen=True)
class _Index:
    names: list[str]  # of the blocks
    ids: np.ndarray  # sorted, and the two below in the same order
    blocks: np.ndarray
    offsets: np.ndarray


class Rows:
    """Blocks are only ever added or removed whole, so several commands can share them."""

    def __init__(self, cache: Cache, key: str) -> None:
        self.key = key
        self._blocks = Cache(cache.root / f"rows-{key}")
        self._intact: set[str] = set()

    def missing(self, ids: np.ndarray) -> np.ndarray:
        """The first position of each id that no intact block holds, in the order of the ids.

        That order says nothing about labels, and keeps two jobs' blocks in step.
        """
        names = self._index.names
        unchecked = {names[block] for block, _, _ in self._locate(ids)} - self._intact
        self._intact |= set(filter(self._blocks.is_intact, unchecked))
        if damaged := unchecked - self._intact:
            self._remove(damaged)
            if not damaged & set(self._index.names):
                return self.missing(ids)
        is_missing = np.ones(len(ids), bool)
        for block, positions, _ in self._locate(ids):
            is_missing[positions] = self._index.names[block] not in self._intact
        positions = np.flatnonzero(is_missing)
        return positions[np.unique(ids[positions], return_index=True)[1]]

    def add(self, ids: np.ndarray, rows: np.ndarray, note: Any = None) -> None:
        if len(ids):
            text = ids.tobytes().hex()
            self._blocks.write(digest(text), rows, {"ids": text, "note": note})
            self._intact.add(digest(text))
            vars(self).pop("_index", None)

    def pieces(self, ids: np.ndarray) -> Iterator[Piece]:
        """The rows of those ids that are here, a block at a time, with their positions."""
        for block, positions, offsets in self._locate(ids):
            rows = self._blocks.read(self._index.names[block])
            for start in range(0, len(positions), len(rows)):  # copies may outnumber the block
                yield positions[start : start + len(rows)], rows[offsets[start : start + len(rows)]]

    def take(self, ids: np.ndarray, row: np.dtype) -> np.ndarray:
        """Zeros for the ids that are missing."""
        taken = np.zeros(len(ids), row)
        for positions, rows in self.pieces(ids):
            taken[positions] = rows
        return taken

    def notes(self, ids: np.ndarray) -> Iterator[tuple[Any, float]]:
        """The note of each block that holds some of these, and the share of it that they are."""
        for block, _, offsets in self._locate(ids):
            meta = self._blocks.meta(self._index.names[block])
            yield meta["note"], len(np.unique(offsets)) * 2 * ID.itemsize / len(meta["ids"])

    def keep_only(self, ids: np.ndarray) -> None:
        """Remove the blocks that hold none of these."""
        names = self._index.names
        self._remove(set(names) - {names[block] for block, _, _ in self._locate(ids)})

    @functools.cached_property
    def _index(self) -> _Index:
        names, parts = [], []
        for path in sorted(self._blocks.root.glob("[!.]*.json")):
            if meta := self._blocks.meta(path.stem):
                names.append(path.stem)
                parts.append(np.frombuffer(bytes.fromhex(meta["ids"]), ID))
        sizes = np.array([len(part) for part in parts], int)
        ids = np.concatenate([np.empty(0, ID), *parts])
        blocks = np.repeat(np.arange(len(parts)), sizes)
        offsets = np.arange(len(ids)) - (sizes.cumsum() - sizes)[blocks]
        order = np.argsort(ids, kind="stable")
        return _Index(names, ids[order], blocks[order], offsets[order])

    def _locate(self, ids: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each block that holds some of the ids, their positions, and their places in it."""
        index = self._index
        if not len(index.ids):
            return
        places = np.searchsorted(index.ids, ids).clip(max=len(index.ids) - 1)
        found = np.flatnonzero(index.ids[places] == ids)
        found = found[np.argsort(index.blocks[places[found]], kind="stable")]
        blocks, starts = np.unique(index.blocks[places[found]], return_index=True)
        for block, positions in zip(blocks.tolist(), np.split(found, starts[1:])):
            yield block, positions, index.offsets[places[positions]]

    def _remove(self, names: set[str]) -> None:
        for name in reversed(Cache.file_names(names)):
            with contextlib.suppress(OSError):  # Windows keeps a file that is mapped
                (self._blocks.root / name).unlink()
        vars(self).pop("_index", None)
