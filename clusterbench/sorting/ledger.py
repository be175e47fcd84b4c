"""What a sorting remembers from one command to the next, about missing images too."""

import collections
import dataclasses
import json
import zipfile
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np
import pydantic

from ..store.records import Key

LEDGER = ".clusterbench-sorting.npz"
UNSORTED = -2  # in place of a cluster; -1 is noise
LOOK_SIZE = 16


class Recipe(pydantic.BaseModel):
    """How the groups were made. Empty where that is unknown, or took a Python object."""

    encoder: str = ""
    clusterer: str = ""
    n_clusters: int | str = "auto"
    seed: int = 0
    model: Key = ""  # of the fitted encoder
    n_fitted: int = 0

    @property
    def method(self) -> tuple[str, str, int]:
        return self.encoder, self.clusterer, self.seed


class Heading(pydantic.BaseModel):
    recipe: Recipe = Recipe()
    names: dict[int, str] = {}
    next_number: int = 0  # a number is never given twice
    stamp: Key = ""  # of assignments.csv, as we wrote it


@dataclasses.dataclass
class Entries:
    """One column for each thing that is known about an image."""

    paths: np.ndarray
    ids: np.ndarray  # empty if only the path is known
    looks: np.ndarray  # a few numbers that tell a retouched picture from another one
    clusters: np.ndarray
    is_placed: np.ndarray  # by a person
    # Cells that we read and then overruled, which a spreadsheet that is still open will save again.
    stale_clusters: np.ndarray
    stale_names: np.ndarray
    notes: dict[str, np.ndarray]  # the columns that a person added

    @classmethod
    def blank(cls, paths: Iterable[str]) -> Self:
        column = np.fromiter(paths, object)
        count = len(column)
        return cls(
            column,
            np.zeros(count, "S16"),
            np.zeros((count, LOOK_SIZE), np.float16),
            np.full(count, UNSORTED),
            np.zeros(count, bool),
            np.full(count, "", object),
            np.full(count, "", object),
            {},
        )

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, rows: np.ndarray) -> "Entries":
        notes = {title: cells[rows] for title, cells in self.notes.items()}
        return Entries(notes=notes, **{name: c[rows] for name, c in self.columns().items()})

    def __add__(self, other: "Entries") -> "Entries":
        notes = {t: np.concatenate([self.note(t), other.note(t)]) for t in self.notes | other.notes}
        columns = {n: np.concatenate([c, getattr(other, n)]) for n, c in self.columns().items()}
        return Entries(notes=notes, **columns)

    def columns(self) -> dict[str, np.ndarray]:
        return {name: column for name, column in vars(self).items() if name != "notes"}

    def note(self, title: str) -> np.ndarray:
        return self.notes[title] if title in self.notes else np.full(len(self), "", object)


@dataclasses.dataclass
class Ledger:
    heading: Heading = dataclasses.field(default_factory=Heading)
    entries: Entries = dataclasses.field(default_factory=lambda: Entries.blank([]))

    @property
    def is_edited(self) -> bool:
        return bool(self.heading.names or self.entries.notes or self.entries.is_placed.any())

    def new_numbers(self, count: int) -> np.ndarray:
        first = max(self.heading.next_number, int(self.entries.clusters.max(initial=-1)) + 1)
        self.heading.next_number = first + count
        return np.arange(first, first + count)

    def save(self, file: BinaryIO) -> None:
        self.new_numbers(0)
        columns = self.entries.columns()
        text = {
            "heading": self.heading.model_dump(),
            "columns": {name: c.tolist() for name, c in columns.items() if c.dtype == object},
            "notes": {title: cells.tolist() for title, cells in self.entries.notes.items()},
        }
        arrays = {name: column for name, column in columns.items() if column.dtype != object}
        arrays["text"] = np.frombuffer(json.dumps(text).encode(), np.uint8)
        np.savez(file, **arrays)  # type: ignore[arg-type]

    @classmethod
    def load(cls, path: Path) -> "Ledger":
        """Empty if it is missing or damaged: assignments.csv then stands in for it."""
        try:
            with path.open("rb") as file:
                arrays = dict(np.load(file))
            text = json.loads(arrays.pop("text").tobytes())
            columns, notes = (
                {name: np.fromiter(cells, object) for name, cells in text[part].items()}
                for part in ("columns", "notes")
            )
            return cls(Heading(**text["heading"]), Entries(notes=notes, **arrays, **columns))
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
            return cls()


class Matching:
    """Pairs two lists' items one to one, by the surest keys first."""

    def __init__(self, n_ours: int, n_theirs: int) -> None:
        self.partners = np.full(n_ours, -1)
        self.is_taken = np.zeros(n_theirs, bool)

    def match(
        self,
        our_key: Callable[[int], Hashable],
        their_key: Callable[[int], Hashable],
        accept: Callable[[int, int], bool] = lambda ours, theirs: True,
        only_unique: bool = False,
    ) -> None:
        """Equal keys pair up in order. A key that is empty or None pairs with nothing."""
        ours = np.flatnonzero(self.partners < 0).tolist()
        if not ours or self.is_taken.all():
            return
        waiting = collections.defaultdict(list)
        for index in np.flatnonzero(~self.is_taken)[::-1].tolist():
            waiting[their_key(index)].append(index)
        counts = collections.Counter(map(our_key, ours) if only_unique else ())
        for index in ours:
            key = our_key(index)
            others = waiting.get(key) if key else None
            is_clear = others and (not only_unique or len(others) == counts[key] == 1)
            if others and is_clear and accept(index, others[-1]):
                self.is_taken[others[-1]] = True
                self.partners[index] = others.pop()
