"""What a method can tell the harness while it works. Outside a run, these calls do nothing."""

import base64
import json
import math
import os
import time
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..files.atomic import atomic
from .arrays import resize

RECONSTRUCTIONS = 10
_CURVE_POINTS = 100
_MAX_WARNINGS = 20

Event = tuple[str, int, int, float | None]  # a stage, how much is done of how much, and the loss


@dataclass
class Journal:
    checkpoint: Path | None = None
    checkpoint_has_owner: bool = False
    on_progress: Callable[[Event], None] = lambda event: None
    losses: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)
    reconstructions: str | None = None
    caught: list[warnings.WarningMessage] = field(default_factory=list)
    started: float = field(default_factory=time.perf_counter)
    last_saved: float = field(default_factory=time.perf_counter)

    def seconds(self) -> float:
        return time.perf_counter() - self.started

    def warning_texts(self) -> list[str]:
        texts = dict.fromkeys(f"{item.category.__name__}: {item.message}" for item in self.caught)
        return list(texts)[:_MAX_WARNINGS]

    def loss_curves(self) -> dict[str, list[tuple[int, float]]]:
        return {
            stage: points[:-1][:: math.ceil(len(points) / _CURVE_POINTS)] + points[-1:]
            for stage, points in self.losses.items()
        }


_journal: Journal | None = None


@contextmanager
def recording(journal: Journal) -> Iterator[Journal]:
    global _journal
    outer, _journal = _journal, journal
    try:
        with warnings.catch_warnings(record=True) as journal.caught:
            yield journal
    finally:
        _journal = outer


def current() -> Journal:
    return _journal or Journal()


def report_progress(done: int, total: int, loss: float | None = None, stage: str = "epoch") -> None:
    """Move the progress bar, and add a point to this stage's loss curve in the report."""
    if _journal:
        loss = None if loss is None else float(loss.item() if hasattr(loss, "item") else loss)
        if loss is not None and math.isfinite(loss):
            _journal.losses.setdefault(stage, []).append((int(done), loss))
        _journal.on_progress((stage, int(done), int(total), loss))


def note(**facts: Any) -> None:
    """Keep facts in the run's record, such as the device that did the work."""
    if _journal:
        _journal.notes.update(json.loads(json.dumps(facts, default=str)))


def keep_reconstructions(originals: np.ndarray, reconstructions: np.ndarray) -> None:
    """Show a few pairs in the report. Both are uint8, (n, height, width, channels)."""
    from .pictures import contact_sheet, encode

    if _journal:
        count = min(RECONSTRUCTIONS, len(originals))
        pairs = np.concatenate([originals[:count], reconstructions[:count]])
        sheet = contact_sheet(resize(pairs, min(64, pairs.shape[1])), columns=count)
        _journal.reconstructions = base64.b64encode(encode(sheet, "png")).decode()


def checkpoint_due() -> bool:
    """Whether enough work has been done since the last checkpoint to be worth saving."""
    if not (_journal and _journal.checkpoint):
        return False
    interval = float(os.environ.get("CLUSTERBENCH_CHECKPOINT_SECONDS", 30))
    return time.perf_counter() - _journal.last_saved >= interval


def save_checkpoint(state: bytes) -> None:
    """Keep `state` until this step ends, for `load_checkpoint` after an interruption."""
    if _journal and _journal.checkpoint:
        with atomic(_journal.checkpoint) as file, zipfile.ZipFile(file, "w") as archive:
            archive.writestr("state", state)
            archive.writestr("journal", json.dumps([_journal.seconds(), _journal.losses]))
        _journal.last_saved = time.perf_counter()


def load_checkpoint() -> bytes | None:
    """What an interrupted attempt at this step last saved, if anything. Call it once in a step."""
    if not (_journal and _journal.checkpoint):
        return None
    if _journal.checkpoint_has_owner:
        # A second model in the same step: neither must ever be handed the other's state.
        _journal.checkpoint.unlink(missing_ok=True)
        _journal.checkpoint = None
        return None
    _journal.checkpoint_has_owner = True
    try:
        with zipfile.ZipFile(_journal.checkpoint) as archive:
            state = archive.read("state")
            seconds, _journal.losses = json.loads(archive.read("journal"))
    except (OSError, KeyError, zipfile.BadZipFile):
        return None
    _journal.started -= seconds
    note(resumed_after_seconds=seconds)
    return state
