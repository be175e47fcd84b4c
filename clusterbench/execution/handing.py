"""A data set as plain arrays, for use without the harness."""

import contextlib
import dataclasses
import os
import shutil
import tempfile
import weakref
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..data.dataset import Dataset
from ..data.selection import select
from ..data.snapshot import Feed, Snapshot
from ..data.source import DataSource
from ..experiment.settings import Experiment
from ..files.cache import Cache
from ..files.mapped import take, writable
from ..methods.tree import Images
from .feeding import pixels_at
from .inline import InlineExecutor
from .loading import Loader, naming_errors
from .progress import Progress
from .runner import Runner


@dataclass
class LoadedDataset:
    """Every array has a row for each image, in the data set's order."""

    images: np.ndarray  # uint8, (n, height, width, channels); float32 rows for a feature table
    labels: np.ndarray | None  # 0, 1, 2..., and -1 for the unlabelled
    class_names: list[str]
    is_test: np.ndarray | None
    indices: np.ndarray  # positions in the whole data set
    paths: list[str] | None
    skipped: list[str]
    remarks: list[str]

    @property
    def features(self) -> np.ndarray | None:
        return self.images if self.images.ndim == 2 else None


def load_whole(source: DataSource, experiment: Experiment) -> LoadedDataset:
    with contextlib.ExitStack() as cleanup:
        scratch = Path(tempfile.mkdtemp(prefix="clusterbench-"))
        cleanup.callback(shutil.rmtree, scratch, ignore_errors=True)
        with naming_errors(source):
            dataset = source.read(experiment.data_dir, scratch)
        if dataset.is_files:
            loaded = _of_files(
                dataclasses.replace(source, origin=dataset), experiment, Cache(scratch)
            )
        else:
            loaded = _of_arrays(source, dataset, experiment.limit)
        if os.name != "posix":  # there a file that is mapped cannot be removed
            weakref.finalize(loaded, cleanup.pop_all().close)
        return loaded


def _of_arrays(source: DataSource, dataset: Dataset, limit: int | None) -> LoadedDataset:
    with naming_errors(source):
        chosen = select(dataset, source.options, limit)
    rows = chosen.everything
    rows = rows if len(chosen.indices) == len(rows) else take(rows, chosen.indices)
    is_table = chosen.kind == "table"
    rows = chosen.conversion.narrow(rows) if is_table else Images(source.options.size).apply(rows)
    return LoadedDataset(
        rows,
        chosen.labels,
        chosen.class_names,
        chosen.is_test,
        chosen.indices,
        None,
        [],
        chosen.remarks,
    )


def _of_files(source: DataSource, experiment: Experiment, cache: Cache) -> LoadedDataset:
    runner = Runner(InlineExecutor(cache), Progress(quiet=True))
    snapshot = Loader(experiment, cache, runner).load(source)
    assert isinstance(snapshot, Snapshot)
    images = pixels_at(Feed(snapshot, snapshot.frame), snapshot.members("test"), cache, runner)
    own = {name: np.array(column) for name, column in snapshot.columns.items()}
    return LoadedDataset(
        writable(images),
        own.get("labels"),
        snapshot.info.class_names,
        own.get("is_test"),
        own["indices"],
        snapshot.names(),
        snapshot.info.skipped,
        snapshot.info.remarks,
    )
