"""Results folders that are written directly, with nothing run."""

import numpy as np

from clusterbench import load_results
from clusterbench.experiment.presentation import Presentation
from clusterbench.scores.flags import label_flags
from clusterbench.scores.metrics import score
from clusterbench.store.folder import Store
from clusterbench.store.records import DatasetInfo, ExperimentInfo, Run

TRUE = np.arange(60) % 3


def spoilt(count, start=0):
    """The true labels with `count` mistakes."""
    return (TRUE + np.roll(np.arange(len(TRUE)) < count, start)) % 3


def made_run(encoder, seed, labels=TRUE, **fields):
    return {"encoder": encoder, "seed": seed, **fields}, labels


def made_results(out, runs, true=TRUE, table=None, **info):
    store = Store(out)
    store.create()
    sizes = {"n_images": len(true), "n_train": len(true), "shape": (8, 8, 1), "is_split": False}
    names = {"class_names": list("abc"), "skipped": []}
    store.save_dataset("da", DatasetInfo(**sizes | names | info), {"labels": true})
    for number, (fields, labels) in enumerate(runs):
        defaults = {
            **{"dataset": "d", "data": "da", "clusterer": "k", "budget": "standard"},
            **{"protocol": "all", "limit": None, "n_clusters": None, "version": "1"},
            **{"status": "ok", "finished_at": 0, "flags": label_flags(labels, None)},
        }
        run = Run(id=f"{number:04x}", **defaults | fields)
        run.scores |= score(true, labels) if info.get("class_names", True) else {}
        store.save_run(run, labels)
    if table:
        empty = {name: [] for name in ("notes", "claims", "datasets", "methods", "versions")}
        blank = {"started_at": 0, "command": "", "title": "", "metrics": None, "paper": None}
        store.save_experiment(ExperimentInfo(table=Presentation(**table), **empty, **blank))
    return load_results(out)
