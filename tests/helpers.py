import time
from pathlib import Path

import numpy as np
import pandas as pd

import clusterbench
from clusterbench.scores.metrics import score
from clusterbench.store.folder import Store
from clusterbench.store.records import DatasetInfo, Run

ROOT = Path(__file__).parent.parent


def blob_images(count=60, shape=(8, 8, 1), classes=3):
    rng = np.random.default_rng(0)
    labels = np.arange(count) % classes
    patterns = rng.integers(0, 200, (classes, *shape))
    return (patterns[labels] + rng.integers(0, 56, (count, *shape))).astype(np.uint8), labels


def accuracy(true, predicted):
    return score(true, predicted)["acc"]


def run(**settings):
    """In this process, which saves starting workers, unless `debug=False` is given."""
    toy = {} if "methods" in settings else {"encoders": "toys:Fixed", "clusterers": "toys:Nearest"}
    defaults = {"datasets": "blobs.npz", "seeds": 1, "quiet": True, "debug": True}
    return clusterbench.run(**defaults | toy | settings)


def save_images(folder, images, labels=None):
    """As PNG files, in a folder for each label. Returns their paths."""
    from PIL import Image

    paths = []
    for index, image in enumerate(images):
        paths.append(Path(folder, "" if labels is None else str(labels[index]), f"{index:04}.png"))
        paths[-1].parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.squeeze()).save(paths[-1])
    return paths


def runs(out="results"):
    return pd.read_csv(Path(out, "runs.csv"))


def calls():
    """What the toy plugins have logged."""
    log = Path("calls.log")
    return log.read_text().splitlines() if log.exists() else []


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def fake_store(out, scores, class_names=("a", "b")):
    """A store with the given ACCs, as {(data set, encoder): one for each seed}."""
    store = Store(out)
    store.create()
    true = np.arange(20) % 2
    for number, ((dataset, encoder), values) in enumerate(scores.items()):
        key = dataset.encode().hex()[:40]
        shape = {"n_images": 20, "n_train": 20, "shape": (8, 8, 1), "is_split": False}
        arrays = {"labels": true, "indices": np.arange(20), "previews": blob_images(20)[0]}
        store.save_dataset(key, DatasetInfo(**shape, class_names=class_names, skipped=[]), arrays)
        for seed, value in enumerate(values):
            run = Run(
                id=f"{number:04x}{seed:04x}",
                **{"dataset": dataset, "data": key, "encoder": encoder, "clusterer": "k"},
                **{"budget": "standard", "protocol": "all", "limit": None, "n_clusters": None},
                seed=seed,
                version=f"{number:x}",
                status="failed" if value is None else "ok",
                error="it broke" if value is None else "",
                finished_at=0,
                scores={} if value is None else {"acc": value, "nmi": 1 - value, "ari": value},
                encode_seconds=1,
                cluster_seconds=number,
            )
            store.save_run(
                run, None if value is None else np.roll(true, seed) * (np.arange(20) > 2)
            )
    return out
