"""One reading of a data set, put into the cache. Every size, path and label comes from it."""

import math
import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..files.cache import Cache
from ..files.digest import digest, ids_of
from ..files.manifest import make_own_folder
from ..files.mapped import BATCH_BYTES, take
from .dataset import signature
from .frames import Conversion, pixel_ids
from .selection import Kind, Selection, select
from .source import DataSource


@dataclass(frozen=True)
class Inventory:
    kind: Kind
    # Cached, with a row for each image: `indices`, then `paths`, or `rows` with their `pixel_ids`
    # and the `ids` of the rows as given; also `labels`, `is_test` and `names` if there are any.
    arrays: dict[str, str]
    class_names: list[str]
    conversion: Conversion
    remarks: list[str]
    unpacked: str  # the cache's folder for an archive's files
    sources: list[str]
    state: str  # the sources' signature; empty if that would not show every change
    feature_names: list[str]


def take_inventory(
    cache: Cache, source: DataSource, data_dir: Path, limit: int | None
) -> Inventory:
    started, unpacked = time.time_ns(), ""
    if isinstance(source.origin, Path) and source.origin.is_file():
        unpacked = f"unpacked-{digest(signature([source.origin]))}"
    scratch = cache.root / unpacked
    if unpacked:
        make_own_folder(scratch)
    dataset = source.read(data_dir, scratch)
    selection = select(dataset, source.options, limit)
    columns = {name: getattr(selection, name) for name in ("indices", "labels", "is_test", "names")}
    arrays = {name: cache.keep(column) for name, column in columns.items() if column is not None}
    if selection.kind == "files":
        arrays["paths"] = cache.keep(selection.everything[selection.indices])
    else:
        arrays |= _keep_rows(cache, selection)
    sources = [os.path.abspath(path) for path in dataset.sources]
    # Listing a folder again is no more work than checking that it is unchanged.
    is_folder = isinstance(source.origin, Path) and source.origin.is_dir()
    state = signature(sources) if sources and not is_folder else ""
    if any(os.path.exists(path) and os.stat(path).st_ctime_ns >= started for path in sources):
        state = ""
    return Inventory(
        selection.kind,
        arrays,
        selection.class_names,
        selection.conversion,
        selection.remarks,
        unpacked,
        sources,
        state,
        list(map(str, dataset.feature_names)),
    )


def _keep_rows(cache: Cache, selection: Selection) -> dict[str, str]:
    everything, count = selection.everything, len(selection.indices)
    n_blocks = min(count, math.ceil(count * everything[:1].nbytes / BATCH_BYTES))
    blocks = np.array_split(np.arange(count), n_blocks)

    def rows(positions: np.ndarray) -> np.ndarray:
        block = take(everything, selection.indices[positions])
        return selection.conversion.narrow(block) if selection.kind == "table" else block

    ids = cache.keep(np.concatenate([pixel_ids(rows(positions)) for positions in blocks]))
    name = f"data-{digest(ids, everything.shape[1:])}"
    if not cache.is_intact(name):
        cache.write_pieces(name, count, ((positions, rows(positions)) for positions in blocks))
    if selection.kind != "table":
        return {"rows": name, "pixel_ids": ids, "ids": ids}
    raw = [_raw_ids(take(everything, selection.indices[positions])) for positions in blocks]
    return {"rows": name, "pixel_ids": ids, "ids": cache.keep(np.concatenate(raw))}


def _raw_ids(rows: np.ndarray) -> np.ndarray:
    """The same whatever other rows the table has, and after a save that changed a last digit.

    So each number counts as float32, and to about a thousandth, which tells timestamps apart.
    """
    coarse = ids_of(np.ascontiguousarray(rows, np.float32))
    fine = ids_of(np.ascontiguousarray(np.rint(rows * np.float64(1024)) + 0.0))
    return ids_of(np.stack([coarse, fine], axis=1).view(np.uint8))
