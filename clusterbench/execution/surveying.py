"""From a list of image files to a snapshot. Only new and changed files are read."""

import dataclasses
import math
import os
import shutil
from collections.abc import Collection
from pathlib import Path

import numpy as np

from ..data.convert import deep_scales
from ..data.decode import HEADER, PICTURE, Files
from ..data.frames import Frame, Originals
from ..data.inventory import Inventory
from ..data.snapshot import DECODING, Snapshot, frame_key
from ..data.source import DataSource
from ..errors import InputError
from ..files.cache import Cache
from ..files.digest import ID, digest, id_of, ids_of
from ..files.rows import Rows
from ..methods.code import core_digest
from ..methods.tree import Images
from .blockwise import BlockJob
from .feeding import Read
from .runner import Runner
from .tasks import Outcome, Task

_MOST_NAMED = 5
_COSTLY_PIXELS = 1_000_000  # such a photo takes longer to decode than its frames do to keep
_HEADER_COST = 4096  # as if it were this many bytes of pixels


class FileSurvey:
    def __init__(
        self,
        source: DataSource,
        columns: dict[str, np.ndarray],
        wanted: Collection[Images],
        cache: Cache,
        runner: Runner,
    ) -> None:
        self.source, self.columns, self.cache, self.runner = source, columns, cache, runner
        self.wanted = wanted
        self.count = len(columns["paths"])
        self.skipped: list[str] = []
        self.rows_used: set[tuple[str, str]] = set()

    def snapshot(self, inventory: Inventory, heldout: bool) -> Snapshot:
        self._read_headers()
        frame = None
        # The frame follows from the files that are left, and decoding may leave out more.
        while len(self.columns["paths"]) and frame != self._frame():
            self._read_pictures(frame := self._frame(), "ids")
        self._refuse_unreadable()
        assert frame
        scale = self._scale_deep_files(frame)
        pictures = self.columns.pop("pictures")
        self.columns["pixel_ids"] = np.ascontiguousarray(pictures["id"])
        originals = self._originals()
        if pictures["is_grey"].all():
            originals = dataclasses.replace(originals, channels=1)
        remarks = self._remarks(self.columns.pop("headers")["has_remark"])
        conversion = dataclasses.replace(inventory.conversion, scale=scale)
        own = originals.frame(self.source.options.size)
        return Snapshot(
            *(self.source, inventory, self.columns, originals, own, conversion, heldout),
            file_channels=frame.shape[2],
            skipped=self.skipped,
            remarks=remarks,
        )

    def _read_headers(self) -> None:
        states = np.fromiter(map(_state, self.columns["paths"]), [("id", ID), ("bytes", "i8")])
        self.columns |= {"states": np.ascontiguousarray(states["id"]), "bytes": states["bytes"]}
        rows = Rows(self.cache, digest("headers", core_digest(*DECODING)))
        self._read(_ReadJob(self, rows, "states", []), "headers", HEADER)
        headers = self.columns["headers"]
        self.columns |= {"ids": np.ascontiguousarray(headers["id"]), "sizes": headers["size"]}

    def _read_pictures(self, frame: Frame, keys: str) -> None:
        rows = Rows(self.cache, digest("pictures", frame_key(frame)))
        count, free = len(rows.missing(self.columns[keys])), shutil.disk_usage(self.cache.root).free
        frames = list(dict.fromkeys([frame, *self._later_frames()]))
        if 4 * count * sum(math.prod(each.shape) for each in frames) > free:
            frames = [frame]
        job = _ReadJob(self, rows, keys, frames)
        if (needed := 2 * count * math.prod(frame.shape)) > free:
            raise InputError(
                f"decoding needs {needed / 1e9:.1f} GB free in {self.cache.root}: "
                "use --cache-dir, --limit or a smaller size"
            )
        self._read(job, "pictures", PICTURE)
        self.rows_used.add((frame_key(frame), self.cache.keep(self.columns[keys])))

    def _read(self, job: "_ReadJob", column: str, facts: np.dtype) -> None:
        outcome = self.runner.run([job])[job]
        if outcome.status != "ok":
            raise InputError(outcome.error)
        self.columns[column] = job.rows.take(job.keys, facts)
        self.rows_used.add((job.rows.key, self.cache.keep(job.keys)))
        if job.errors:
            is_bad = np.isin(job.keys, np.array(list(job.errors), ID))
            names = self.columns.get("names", self.columns["paths"])
            self.skipped += [
                f"{os.fsdecode(names[i])}: {job.errors[job.keys[i]]}"
                for i in np.flatnonzero(is_bad)
            ]
            self.columns = {name: values[~is_bad] for name, values in self.columns.items()}

    def _refuse_unreadable(self) -> None:
        self.skipped.sort()
        are_left = len(self.columns["paths"]) > 0
        if self.skipped and not (self.source.options.skip_bad and are_left):
            causes = "".join(f"\n  {text}" for text in self.skipped)
            advice = "\nLeave them out with --skip-bad-images." * are_left
            raise InputError(
                f"{len(self.skipped)} of {self.count} files cannot be read:{causes}{advice}"
            )

    def _scale_deep_files(self, frame: Frame) -> tuple[float, float] | None:
        """Files with over 8 bits share a scale, which is known only once all have been seen."""
        pictures, keys = self.columns["pictures"], self.columns["ids"].copy()
        scales, deep = np.zeros((len(keys), 2)), np.flatnonzero(pictures["is_deep"])
        self.columns |= {"keys": keys, "scales": scales}
        if not len(deep):
            return self.source.options.value_range
        levels, value_range = pictures["levels"][deep], self.source.options.value_range
        scales[deep] = deep_scales(levels, value_range, len(deep) == len(keys))
        keys[deep] = ids_of(keys[i : i + 1].tobytes() + scales[i].tobytes() for i in deep)
        self._read_pictures(frame, "keys")
        (black, white), *others = np.unique(scales[deep], axis=0).tolist()
        return None if others else (black, white)

    def _originals(self) -> Originals:
        sizes, is_grey = self.columns["sizes"], self.columns["headers"]["is_grey"].all()
        common = (int(sizes[0, 1]), int(sizes[0, 0])) if (sizes == sizes[0]).all() else None
        are_square = bool((sizes[:, 0] == sizes[:, 1]).all())
        return Originals(common, int(sizes.max()), are_square, True, 1 if is_grey else 3)

    def _frame(self) -> Frame:
        return self._originals().frame(self.source.options.size)

    def _later_frames(self) -> list[Frame]:
        """Large photos are decoded once, for every size that this command will read."""
        if self.columns["sizes"].prod(axis=1, dtype=float).mean() < _COSTLY_PIXELS:
            return []
        originals = self._originals()
        return [
            originals.frame(each.size, each.upscale, each.crop) for each in self.wanted if each.size
        ]

    def _remarks(self, has_remark: np.ndarray) -> list[str]:
        from ..data.imagefile import read_header

        names, remarks = self.columns.get("names", self.columns["paths"]), []
        for i in np.flatnonzero(has_remark)[:_MOST_NAMED]:
            content = Path(os.fsdecode(self.columns["paths"][i])).read_bytes()
            remarks.append(f"{os.fsdecode(names[i])}: {read_header(content).remark}")
        if (more := has_remark.sum() - len(remarks)) > 0:
            remarks.append(f"{more:,} more files are likewise read only in part")
        return remarks


class _ReadJob(BlockJob):
    """Unreadable files are not remembered: they are few, and may be readable next time."""

    def __init__(self, survey: FileSurvey, rows: Rows, keys: str, frames: list[Frame]) -> None:
        self.columns, self.frames, self.errors = survey.columns, frames, dict[bytes, str]()
        self.pixels = [Rows(survey.cache, frame_key(frame)) for frame in frames]
        self.in_stored_order = not frames
        label = f"{'decode' if frames else 'list'} {survey.source.name}"
        cost = sum(math.prod(frame.shape) for frame in frames) or _HEADER_COST
        super().__init__(label, rows, self.columns[keys], cost, self.columns["bytes"])

    def task(self, positions: np.ndarray) -> Task:
        ids, scales = (self.columns.get(name) for name in ("ids", "scales"))
        files = Files(
            list(map(os.fsdecode, self.columns["paths"][positions])),
            None if ids is None else ids[positions],
            None if scales is None else scales[positions],
        )
        return Task(Read(files, tuple(self.frames)))

    def accept(self, positions: np.ndarray, outcome: Outcome) -> None:
        decoded, keys = outcome.value, self.keys[positions]
        self.errors |= {keys[index]: cause for index, cause in decoded.errors.items()}
        is_read = ~np.isin(np.arange(len(keys)), list(decoded.errors))
        for rows, pixels in zip(self.pixels, decoded.pixels):
            is_final = is_read & (~decoded.facts["is_deep"] | ("scales" in self.columns))
            rows.add(keys[is_final], pixels[is_final])
        self.rows.add(keys[is_read], decoded.facts[is_read])


def _state(path: bytes) -> tuple[bytes, int]:
    """Stays the same for as long as this path holds this file, unchanged."""
    try:
        status = os.stat(path)
    except OSError:
        return id_of(path), 0
    times = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return id_of(b"%b\0%d %d %d %d" % (path, *times)), status.st_size
