"""The jobs of encoders that learn nothing, or have already learnt."""

import dataclasses
import math
from typing import Any

import numpy as np

from ..data.decode import Files
from ..data.snapshot import Feed, Snapshot, Split, frame_key
from ..files.cache import Cache
from ..files.digest import digest
from ..files.mapped import take
from ..files.rows import Rows
from ..plan.steps import Step
from ..scores.flags import feature_flags
from .accounts import Account
from .blockwise import BlockJob
from .computing import ApplyModel, EncodeBlock
from .models import Model, save_model
from .runner import Piece
from .tasks import OnProgress, Outcome, Slot, Task
from .whole import blamed, blueprint


class _EncodingJob(BlockJob):
    def __init__(
        self,
        label: str,
        cache: Cache,
        key: str,
        snapshot: Snapshot,
        positions: np.ndarray,
        size: int,
    ) -> None:
        self.cache, self.snapshot, self.positions = cache, snapshot, positions
        weights = snapshot.columns["bytes"][positions] if snapshot.is_files else None
        super().__init__(
            label, Rows(cache, key), snapshot.columns["keys"][positions], size, weights
        )

    def originals(self, positions: np.ndarray) -> Files | np.ndarray:
        if self.snapshot.is_files:
            return self.snapshot.files(self.positions[positions])
        rows = self.snapshot.stored_rows(self.cache)
        return take(rows, self.positions[positions])

    def accept(self, positions: np.ndarray, outcome: Outcome) -> None:
        self.rows.add(self.keys[positions], *outcome.value)


class PerImageJob(_EncodingJob):
    """A step of an encoder that learns nothing. Pixels that only it reads are not kept."""

    def __init__(self, step: Step, splits: list[Split], cache: Cache, timeout: float | None):
        (feed,), snapshot = step.inputs, step.snapshot
        assert isinstance(feed, Feed) and step.rows_key
        self.step, self.splits, self.timeout, self.frame = step, splits, timeout, feed.frame
        positions = np.concatenate([snapshot.shuffled(split) for split in splits])
        # An encoder that enlarges small images itself works at the size that it declares.
        size = max(math.prod(self.frame.shape), 3 * (step.node.description.image_size or 0) ** 2)
        super().__init__(step.label, cache, step.rows_key, snapshot, positions, size)
        self._slots: set[Slot] = set()
        self._block_seconds: list[float] = []  # waiting behind other steps is not counted

    def pieces(self) -> list[Piece]:
        self._decoded = Rows(self.cache, frame_key(self.snapshot.decoded_as(self.frame)))
        pieces = super().pieces()
        wanted = self.keys[self.missing]
        self._is_decoded = self.snapshot.is_files and not len(self._decoded.missing(wanted))
        return pieces

    def task(self, positions: np.ndarray) -> Task:
        node = self.step.node
        if self._is_decoded:
            row = np.dtype((np.uint8, self.snapshot.decoded_as(self.frame).shape))
            block: Files | np.ndarray = self._decoded.take(self.keys[positions], row)
        else:
            block = self.originals(positions)
        action = EncodeBlock(
            self.rows.key,
            block,
            node.part,
            self.step.setup,
            node.description.outside_data,
            self.frame,
        )
        spent = sum(self._block_seconds) / len(self._slots)
        return Task(action, node.part, timeout=self.timeout and max(0.001, self.timeout - spent))

    def accept(self, positions: np.ndarray, outcome: Outcome) -> None:
        super().accept(positions, outcome)
        self._block_seconds.append(outcome.value[1]["seconds"])

    def perform(self, positions: np.ndarray, slot: Slot, report: OnProgress) -> Outcome:
        self._slots.add(slot)
        outcome = super().perform(positions, slot, report)
        if outcome.status == "timeout":
            outcome = dataclasses.replace(outcome, error=f"timed out after {self.timeout:g} s")
        return blamed(self.step, outcome)

    def conclude(self, outcome: Outcome) -> None:
        if outcome.status != "ok":
            return
        save_model(self.cache, blueprint(self.step), None)
        for split in self.splits:
            keys, name = (
                self.snapshot.columns["keys"][self.snapshot.shuffled(split)],
                self.step.result(split),
            )
            blocks = [(Account(**note), share) for note, share in self.rows.notes(keys)]
            account = blocks[0][0].plain(
                attempt="",
                fit_seconds=max(block.fit_seconds for block, _ in blocks),
                seconds=sum(block.seconds * share for block, share in blocks),
                notes=_joined([block.notes for block, _ in blocks]),
                warnings=sorted({text for block, _ in blocks for text in block.warnings}),
            )
            self.cache.write_pieces(name, len(keys), self.rows.pieces(keys))
            account["flags"] = feature_flags(self.cache.read(name))
            self.cache.write_meta(name, account, self.cache.checksum(name))


def _joined(notes: list[dict[str, Any]]) -> dict[str, Any]:
    """Blocks may come from several machines, so a text that differs names each of its values."""
    joined = {name: value for block in reversed(notes) for name, value in block.items()}
    for name, value in joined.items():
        if isinstance(value, str):
            joined[name] = ", ".join(sorted({str(block.get(name, value)) for block in notes}))
    return joined


class ModelJob(_EncodingJob):
    """Applies a fitted encoder to a snapshot's images."""

    def __init__(self, cache: Cache, model: Model, snapshot: Snapshot) -> None:
        self.model = model
        key = digest(Feed(snapshot, snapshot.frame).recipe, model.signature)
        label, size = (
            f"{snapshot.source.name} through the fitted model",
            math.prod(snapshot.frame.shape),
        )
        super().__init__(label, cache, key, snapshot, snapshot.members("test"), size)

    def task(self, positions: np.ndarray) -> Task:
        reads = tuple(f"{key}.model" for key in self.model.lineage())
        return Task(
            ApplyModel(self.rows.key, self.originals(positions), self.model.key), reads=reads
        )
