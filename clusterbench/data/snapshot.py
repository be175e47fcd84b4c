"""A data set as one command sees it, from start to end."""

import functools
import os
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ..files.cache import Cache
from ..files.digest import array_digest, digest
from ..methods.code import core_digest
from ..methods.tree import Images
from ..plugin.arrays import fixed_shuffle
from .dataset import UNLABELLED
from .decode import Files
from .frames import Conversion, Frame, Originals
from .inventory import Inventory
from .source import DataSource

Split = Literal["train", "test"]  # `test` is what is scored: everything, if nothing is held out
DECODING = ("data.decode", "data.frames", "data.imagefile", "data.profiles", "data.convert")


@dataclass(frozen=True)
class Summary:
    n_images: int
    n_train: int
    n_unlabelled: int
    shape: tuple[int, ...]
    is_split: bool
    class_names: list[str]
    skipped: list[str]
    remarks: list[str]
    conversion: Conversion
    feature_names: list[str]


@dataclass(frozen=True)
class LoadFailure:
    """A data set's own code failed, which spoils only the runs on that data set."""

    error: str
    traceback: str


@dataclass(eq=False)
class Snapshot:
    """Its columns have an entry for each image, in the data set's order.

    All have `indices`, `ids` (of a file's bytes, or of a row), `pixel_ids` and `keys` (the ids, but
    for a file with over 8 bits also its scale). Files have `paths`, `bytes`, `sizes` and `scales`.
    """

    source: DataSource
    inventory: Inventory
    columns: dict[str, np.ndarray]
    originals: Originals | None  # None for a table
    frame: Frame  # the data set's own
    conversion: Conversion
    heldout: bool
    file_channels: int = 0
    skipped: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @property
    def is_table(self) -> bool:
        return self.inventory.kind == "table"

    @property
    def is_files(self) -> bool:
        return self.inventory.kind == "files"

    @property
    def is_split(self) -> bool:
        return self.heldout and "is_test" in self.columns

    @property
    def sources(self) -> list[str]:
        return self.inventory.sources

    @functools.cached_property
    def key(self) -> str:
        """Equal for the same images and labels in the same order, whatever they are called."""
        used = ("pixel_ids", "labels", *["is_test"] * self.is_split)
        columns = [_digest(self.columns[name]) for name in used if name in self.columns]
        return digest(columns, self.frame.shape, self.inventory.class_names)

    @functools.cached_property
    def info(self) -> Summary:
        labels = self.scored("labels")
        return Summary(
            n_images=len(self.members("test")),
            n_train=len(self.members("train")),
            n_unlabelled=0 if labels is None else int((labels == UNLABELLED).sum()),
            shape=self.frame.shape,
            is_split=self.is_split,
            class_names=[] if labels is None else self.inventory.class_names,
            skipped=self.skipped,
            remarks=[*self.inventory.remarks, *self.remarks],
            conversion=self.conversion,
            feature_names=self.inventory.feature_names,
        )

    @functools.cached_property
    def n_classes(self) -> int:
        """Of those that are scored."""
        labels = self.scored("labels")
        return 0 if labels is None else len(np.unique(labels[labels != UNLABELLED]))

    def array(self, name: str) -> np.ndarray:
        return self.columns[name]

    def paths(self) -> list[str] | None:
        return list(map(os.fsdecode, self.columns["paths"])) if self.is_files else None

    def names(self) -> list[str] | None:
        names = self.columns.get("names")
        return self.paths() if names is None else list(map(os.fsdecode, names))

    def members(self, split: Split) -> np.ndarray:
        if not self.is_split:
            return np.arange(len(self.columns["ids"]))
        return np.flatnonzero(self.columns["is_test"] == (split == "test"))

    def scored(self, name: str) -> np.ndarray | None:
        if name not in self.columns:
            return None
        column = self.columns[name][self.members("test")]
        return None if name == "labels" and (column == UNLABELLED).all() else column

    @functools.cached_property
    def shuffles(self) -> dict[Split, np.ndarray]:
        """For each split, which of its images a method sees first, second, and so on.

        The order follows from the pixels alone, so the way they were stored tells no method
        anything, and renaming files changes no result.
        """
        shuffles: dict[Split, np.ndarray] = {}
        for split in ("test", "train") if self.is_split else ("test",):
            ids = self.columns["pixel_ids"][self.members(split)]
            mix = fixed_shuffle(len(ids))  # first for ties, and then to part equal images
            shuffles[split] = mix[np.argsort(ids[mix], kind="stable")][mix]
        return {"train": shuffles["test"], **shuffles}

    def shuffled(self, split: Split) -> np.ndarray:
        """The same, as positions in the columns."""
        return self.members(split)[self.shuffles[split]]

    def stored_rows(self, cache: Cache) -> np.ndarray:
        """The images or features of a data set that is not files."""
        return cache.read(self.inventory.arrays["rows"])

    def files(self, positions: np.ndarray) -> Files:
        paths = list(map(os.fsdecode, self.columns["paths"][positions]))
        return Files(paths, self.columns["ids"][positions], self.columns["scales"][positions])

    @functools.cached_property
    def copies(self) -> dict[Split, np.ndarray]:
        """For each split as a method sees it: where an image is first, and where it is again."""
        copies = {}
        for split in self.shuffles:
            ids = self.columns["pixel_ids"][self.shuffled(split)]
            _, firsts, which = np.unique(ids, return_index=True, return_inverse=True)
            pairs = np.stack([firsts[which], np.arange(len(ids))])
            copies[split] = pairs[:, pairs[0] != pairs[1]]
        return copies

    def decoded_as(self, frame: Frame) -> Frame:
        """Colour files are decoded in colour, even if they all turn out to be grey."""
        return Frame((*frame.shape[:2], self.file_channels), frame.crop)

    def frame_for(self, images: Images) -> Frame:
        if self.originals is None or images.size is None:
            return self.frame
        return self.originals.frame(images.size, images.upscale, images.crop)

    @functools.cached_property
    def contents(self) -> dict[tuple[Split, bool], str]:
        """A hash of what a method sees, by split and by whether that needs the original files."""
        return {
            (split, from_files): _digest(self.columns[column][self.shuffled(split)])
            for split in self.shuffles
            for from_files, column in ((False, "pixel_ids"), (True, "keys"))
        }


@dataclass(frozen=True)
class Feed:
    """A snapshot's images in one frame."""

    snapshot: Snapshot
    frame: Frame

    @property
    def recipe(self) -> str:
        """What turns an image's key into these pixels."""
        return digest(frame_key(self.frame), self._array_shape)

    @property
    def _array_shape(self) -> tuple[int, int] | None:
        # A row's id is a hash of its bytes, which are the same in another shape.
        originals = self.snapshot.originals
        return originals.common if originals and not originals.are_files else None

    def name(self, split: Split) -> str:
        """Of the shuffled array in the cache."""
        from_files = self.snapshot.is_files and self.frame != self.snapshot.frame
        content = self.snapshot.contents[split, from_files]
        how = self.recipe if from_files else (self.frame.shape, self.frame.crop)
        return f"feed-{digest(content, how, self._array_shape)}"


def frame_key(frame: Frame) -> str:
    return digest("pixels", frame.shape, frame.crop, core_digest(*DECODING))


def _digest(column: np.ndarray) -> str:
    return array_digest([column], column.shape, column.dtype)
