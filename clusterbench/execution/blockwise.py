"""Work that is done for each image by itself: in blocks, on every slot, and only once."""

import functools
import threading
from collections.abc import Iterator

import numpy as np

from ..errors import InputError
from ..files.rows import Rows
from .runner import Job, Piece
from .tasks import OK, OnProgress, Outcome, Slot, Task

_BLOCK_PIXEL_BYTES = 4 << 20
_BLOCK_FILE_BYTES = 64 << 20
_MOST_ROWS = 2048
_MOST_BLOCKS = 1000  # past this they grow, since each is a pair of files


class BlockJob(Job):
    """Fills in what `rows` lacks for these keys. A subclass says how."""

    in_stored_order = False  # kinder to a disk, but not for what a method sees

    def __init__(
        self,
        label: str,
        rows: Rows,
        keys: np.ndarray,
        row_bytes: int,
        file_bytes: np.ndarray | None = None,
    ) -> None:
        self.label, self.rows, self.keys = label, rows, keys
        self._row_bytes, self._file_bytes = row_bytes, file_bytes
        self._lock = threading.Lock()

    def task(self, positions: np.ndarray) -> Task:
        raise NotImplementedError

    def accept(self, positions: np.ndarray, outcome: Outcome) -> None:
        raise NotImplementedError

    def pieces(self) -> list[Piece]:
        self.missing = missing = self.rows.missing(self.keys)
        if self.in_stored_order:
            missing.sort()
        self._done = 0
        return [functools.partial(self.perform, block) for block in self._blocks(missing)]

    def perform(self, positions: np.ndarray, slot: Slot, report: OnProgress) -> Outcome:
        try:
            outcome = slot.perform(self.task(positions), lambda event: None)
        except InputError as error:  # a file changed before it could be sent
            return Outcome("failed", error=str(error), is_input_error=True)
        if outcome.status != "ok":
            return outcome
        self.accept(positions, outcome)
        with self._lock:
            self._done += len(positions)
            report(("image", self._done, len(self.missing), None))
        return OK

    def _blocks(self, missing: np.ndarray) -> Iterator[np.ndarray]:
        # Never by the number of slots or by speed: how images are batched can change the rounding.
        size = max(1, _BLOCK_PIXEL_BYTES // self._row_bytes)
        size = min(max(size, len(missing) // _MOST_BLOCKS), 16 * size, _MOST_ROWS)
        for start in range(0, len(missing), size):
            block = missing[start : start + size]
            if self._file_bytes is None:
                yield block
            else:
                shares = self._file_bytes[block].cumsum() // _BLOCK_FILE_BYTES
                yield from np.split(block, np.flatnonzero(np.diff(shares)) + 1)
