"""A row for each run: `runs.csv`, and `Results.frame`."""

import os
from pathlib import Path
from typing import Any

from ..scores.titles import LABEL_FREE_TITLES, TITLES
from .agreement import add_agreement
from .sweeps import swept_columns
from .view import View

_COLUMNS = [
    *("dataset", "encoder", "clusterer", "seed", "budget", "protocol", "limit", "status", "error"),
    *("n_images", "n_clusters_found", *TITLES, "encode_seconds", "cluster_seconds"),
    *("labels_file", "method", *LABEL_FREE_TITLES),
]


def run_table(results: View, relative_to: Path | None = None) -> tuple[list[str], list[list[Any]]]:
    """The header and the rows. Any plugin metrics follow the fixed columns, and then the sweeps."""
    add_agreement(results)
    scores = dict.fromkeys(name for run in results.runs for name in run.scores)
    header = [*_COLUMNS, *(name for name in scores if name not in _COLUMNS)]
    swept = swept_columns(results.runs, taken=header)
    prefixes = {
        store: Path(os.path.relpath(store.out, relative_to or results.out))
        for store in results.stores
    }
    rows = []
    for run, *settings in zip(results.runs, *swept.values()):
        values = {**vars(run), **run.scores, "method": run.method}
        if run.labels_file:
            values["labels_file"] = (prefixes[results.store_of(run)] / run.labels_file).as_posix()
        rows.append([*map(values.get, header), *settings])
    return [*header, *swept], rows
