"""Results, as Python's users hold them."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .errors import InputError
from .files.cache import Cache
from .files.mapped import take
from .scores.titles import LABEL_FREE_TITLES, TITLES
from .store.folder import Store
from .store.records import Run
from .store.run_table import run_table
from .store.view import View

if TYPE_CHECKING:
    import pandas

    from .execution.models import Model
    from .report.blocks import Block


def load_results(*folders: str | os.PathLike[str]) -> "Results":
    """Open a results folder, or several as one. No code is run from them."""
    stores = [Store(Path(folder)) for folder in folders or ["results"]]
    for store in stores:
        if not store.root.is_dir():
            raise InputError(f"{store.out} holds no results: run `clusterbench run` first")
    return Results(stores)


class Results(View):
    @property
    def frame(self) -> "pandas.DataFrame":
        """A row for each run, with the columns of `runs.csv`."""
        import pandas

        header, rows = run_table(self)
        scores = [name for name in TITLES | LABEL_FREE_TITLES if name in header]
        return pandas.DataFrame(rows, columns=header).astype(dict.fromkeys(scores, float))

    def features(self, run: Run) -> np.ndarray:
        """What the run's encoder made of each scored image, in the data set's order."""
        if not run.encoder:
            raise InputError(f"{run.method} is an end-to-end method, and has no features")
        shuffle = self.store_of(run).dataset_arrays(run.data).get("shuffle")
        features = self._cache_with(run).read(f"{run.model}-test")
        if shuffle is None:
            raise InputError(f"the store's record of {run.dataset} is damaged: run it again")
        return take(features, np.argsort(shuffle))

    def model(self, run: Run, trust: bool = False) -> "Model":
        """The run's fitted encoder or end-to-end method, with `transform` or `predict`.

        A model is code. One that another user made is opened only with `trust=True`.
        """
        from .execution.models import Model

        info = self.store_of(run).dataset(run.data)
        conversion, names = (info.conversion, info.feature_names) if info else (None, [])
        return Model(self._cache_with(run), run.model, trust, conversion, names)

    def caches(self) -> list[Cache]:
        roots = [store.out / "cache" for store in self.stores]
        roots += [Path(info.cache_dir) for info in self.experiments if info.cache_dir]
        return [cache for cache in map(Cache.at, dict.fromkeys(roots)) if cache.root.is_dir()]

    def _cache_with(self, run: Run) -> Cache:
        if run.status != "ok":
            raise InputError(f"{run.method}, seed {run.seed}, did not finish: {run.error}")
        name = f"{run.model}-test"
        for cache in self.caches():
            # The checksum also tells this training from a later one with the same key.
            if run.model and cache.checksum(name) == run.model_crc32 and cache.is_intact(name):
                return cache
        raise InputError(
            f"the cache no longer has {run.method}, seed {run.seed}: to make it again, use "
            f"`clusterbench remove {shlex.quote(run.method)}` and run it again"
        )

    def __repr__(self) -> str:
        from .report.text_formats import as_terminal

        return as_terminal(self._blocks())

    def _repr_html_(self) -> str:
        from .report.notebook import as_fragment

        return as_fragment(self._blocks())

    def _blocks(self) -> list["Block"]:
        """The table of scores, and its legend."""
        from .report.analysis import Analysis, Options
        from .report.blocks import Paragraph
        from .report.scores_table import legend, scores_table

        if not self.runs:
            return [Paragraph("No runs.")]
        table = scores_table(analysis := Analysis(self, Options()))
        return [table, Paragraph(legend(analysis, table))]

    def report(
        self,
        format: str | Sequence[str] = ("md", "csv"),
        out: str | os.PathLike[str] | None = None,
        **options: Any,
    ) -> str:
        """Write the report and return it as plain text. Options are `clusterbench report`'s."""
        from .report.write import write_report

        return write_report(self, format, Path(out) if out else self.out, **options)
