"""Getting a snapshot's images to the steps that read them."""

import dataclasses
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..data import decode
from ..data.decode import Decoded, Files
from ..data.frames import Frame
from ..data.snapshot import Feed, frame_key
from ..errors import InputError
from ..files.cache import Cache, Piece
from ..files.digest import array_digest, digest
from ..files.mapped import BATCH_BYTES, take
from ..files.rows import Rows
from .blockwise import BlockJob
from .runner import Job, Runner
from .tasks import Action, Outcome, Task


@dataclass(frozen=True)
class Read(Action):
    """Files' headers, or with frames their pixels."""

    files: Files
    frames: tuple[Frame, ...] = ()

    def perform(self, cache: Cache) -> Decoded:
        return decode.decode(self.files, *self.frames) if self.frames else decode.survey(self.files)

    def portable(self) -> Action:
        return dataclasses.replace(self, files=self.files.portable())


class DecodeJob(BlockJob):
    """Makes sure that the cache has the pixels of these files."""

    def __init__(self, cache: Cache, feed: Feed, positions: np.ndarray) -> None:
        self.snapshot, self.positions = feed.snapshot, positions
        self.frame = feed.snapshot.decoded_as(feed.frame)
        columns = feed.snapshot.columns
        super().__init__(
            f"{feed.snapshot.source.name} at {feed.frame.shape[0]} px",
            Rows(cache, frame_key(self.frame)),
            columns["keys"][self.positions],
            math.prod(self.frame.shape),
            columns["bytes"][self.positions],
        )

    def task(self, positions: np.ndarray) -> Task:
        return Task(Pixels(self.snapshot.files(self.positions[positions]), (self.frame,)))

    def accept(self, positions: np.ndarray, outcome: Outcome) -> None:
        self.rows.add(self.keys[positions], outcome.value)


@dataclass(frozen=True)
class Pixels(Read):
    """Of files that are known to be readable."""

    def perform(self, cache: Cache) -> np.ndarray:  # type: ignore[override]
        return decode.pixels_of(self.files, *self.frames)


class GatherJob(Job):
    """Writes those images, in that order, as one array."""

    def __init__(self, cache: Cache, feed: Feed, positions: np.ndarray, name: str) -> None:
        self.cache, self.feed, self.positions, self.name = cache, feed, positions, name
        self.needs = [DecodeJob(cache, feed, positions)] if feed.snapshot.is_files else []

    def conclude(self, outcome: Outcome) -> None:
        if outcome.status == "ok":
            self.cache.write_pieces(self.name, len(self.positions), self._pieces())

    def _pieces(self) -> Iterator[Piece]:
        snapshot, frame = self.feed.snapshot, self.feed.frame
        for job in self.needs:
            assert isinstance(job, DecodeJob)
            for places, pixels in job.rows.pieces(snapshot.columns["keys"][self.positions]):
                yield places, frame.apply(pixels)
        if not snapshot.is_files:
            rows = snapshot.stored_rows(self.cache)
            size = max(1, BATCH_BYTES // max(rows[:1].nbytes, math.prod(frame.shape)))
            order = np.argsort(self.positions)
            for start in range(0, len(order), size):
                places = order[start : start + size]
                yield places, frame.apply(take(rows, self.positions[places]))


def gather(cache: Cache, feed: Feed, positions: np.ndarray, name: str) -> list[Job]:
    """The jobs that put the array `name` into the cache, if it is not there. The last ends it."""
    if cache.is_intact(name):
        return []
    job = GatherJob(cache, feed, positions, name)
    return [*job.needs, job]


def pixels_at(feed: Feed, positions: np.ndarray, cache: Cache, runner: Runner) -> np.ndarray:
    """Those of a snapshot's images, mapped from the cache."""
    keys = feed.snapshot.columns["keys"][positions]
    name = f"feed-{digest(feed.name('test'), feed.recipe, array_digest([keys], keys.shape, keys.dtype))}"
    for outcome in runner.run(gather(cache, feed, positions, name)).values():
        if outcome.status != "ok":
            raise InputError(outcome.error)
    return cache.read(name)
