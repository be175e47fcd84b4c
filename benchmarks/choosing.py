"""How much ACC is lost by choosing each sweep's setting without labels.

    python benchmarks/choosing.py CACHE [DATA SET ...]

Needs CLUSTERBENCH_DATA with MNIST, Fashion-MNIST, `varied/` and `caltech-tuning/`. CACHE keeps the
features and clusterings, so that another criterion can be measured in a minute.
"""

import collections
import os
import pickle
import sys
import warnings
from pathlib import Path

import numpy as np

import clusterbench
from clusterbench.experiment import spec
from clusterbench.scores import between_runs, label_free, metrics
from clusterbench.scores.flags import label_flags

DATA = Path(os.environ.get("CLUSTERBENCH_DATA", ""))
# The criterion was found on the first group, and fixed before the second was scored.
GROUPS = {
    "found on": ["mnist", "digits", "coil20", "flowers", "album", "caltech-tuning"],
    "held out": ["fashion-mnist", "characters", "trash", "objects-tail"],
}
PHOTOS = {"flowers", "album", "caltech-tuning", "trash", "objects-tail"}
IMAGES = 1500
KMEANS = "kmeans[n_init=2]"
CRITERIA = ["merit", "merit, all runs as judges", "separation", "consensus", "silhouette"]


def sweeps(name, k):
    base = "pretrained" if name in PHOTOS else "scatter"
    encoders = ["raw", "pca", "hog", "scatter", "neighbor-embedding", "scatter+pca[drop=2]"]
    encoders += ["scatter+neighbor-embedding"] + ["pretrained"] * (name in PHOTOS)
    clusterers = [KMEANS, "spectral", "ward", "gmm[n_init=1,n_components=20]", "hdbscan"]
    clusterers += ["fcm[n_init=1]", "lsc-k[n_landmarks=200]", "zac"]
    counts = "|".join(str(c) for c in (max(2, k // 4), k // 2, k, 2 * k, 4 * k) if c < 200)
    of_encoders = [
        f"{base}+pca[n_components=2|5|10|30|100]",
        f"{base}+pca[drop=0|1|2|4|8]",
        f"{base}+pca[whiten=false|true,unit_length=false|true]",
        f"{base}+neighbor-embedding[n_neighbors=3|10|30|100]",
        f"{base}+neighbor-embedding[n_components=2|{k // 2}|{k}|{2 * k}]",
        "scatter[grid=1|2|4]",
    ] + ["hog[cell_size=3|4|7|14]"] * (name != "digits")
    if "mnist" in name:
        of_encoders += [
            "dae[steps=100,batch_size=64,code_size=2|10|50]",
            "dae[steps=100,batch_size=64,learning_rate=0.0001|0.002|0.05]",
            "cae[steps=100,code_noise=0|0.7|3]",
        ]
    of_clusterers = [
        "spectral[n_neighbors=3|5|10|30|100]",
        "hdbscan[min_cluster_size=3|8|20|60]",
        "gmm[n_init=1,n_components=2|5|10|20]",
        f"kmeans[n_init=2,n_clusters={counts}]",
    ]
    grids = [(encoders, [KMEANS]), ([f"{base}+pca"], clusterers), (["pca"], clusterers)]
    grids += [([text], [KMEANS]) for text in of_encoders]
    grids += [([f"{base}+pca"], [text]) for text in of_clusterers]
    return [[(e, c) for e in expand(es) for c in expand(cs)] for es, cs in grids]


def expand(texts):
    return [spec.format_chain(chain) for text in texts for chain in spec.expand(text)]


class Runs:
    """Every sweep's runs on one data set."""

    def __init__(self, name, cache):
        self.name, path = name, cache / f"{name}.pickle"
        self.images, self.true = self.load(32)
        self.k = len(set(self.true))
        self.features, self.labels = pickle.loads(path.read_bytes()) if path.exists() else ({}, {})
        self.sweeps = sweeps(name, self.k)
        methods = dict.fromkeys(method for sweep in self.sweeps for method in sweep)
        self.scores = {m: [self.run(*m, seed) for seed in self.seeds(*m)] for m in methods}
        path.write_bytes(pickle.dumps((self.features, self.labels)))

    def load(self, size):
        folders = [
            path for path in (DATA / self.name, DATA / "varied" / self.name) if path.is_dir()
        ]
        source = str(DATA / "varied/coil20.npz") if self.name == "coil20" else self.name
        data = clusterbench.load_dataset(
            f"{folders[0]}[size={size}]" if folders else source, limit=IMAGES
        )
        rows = np.flatnonzero(data.is_test) if len(data.images) > IMAGES else len(data.images)
        rows = np.random.default_rng(0).permutation(rows)
        return data.images[rows], data.labels[rows]

    @staticmethod
    def seeds(encoder, clusterer):
        is_fixed = clusterer.startswith(("ward", "hdbscan", "zac"))
        return range(1 if is_fixed else 2 if "steps" in encoder else 3)

    def encode(self, chain, seed):
        if (chain, seed) not in self.features:
            *before, last = spec.split(chain, "+")
            data = self.load(224)[0] if chain == "pretrained" else self.images
            count = {"n_clusters": self.k} if last.startswith("neighbor") else {}
            encoder = clusterbench.make_encoder(last, random_state=seed, **count)
            data = self.encode("+".join(before), seed) if before else data
            self.features[chain, seed] = encoder.fit_transform(data)
        return self.features[chain, seed]

    def run(self, encoder, clusterer, seed):
        features = self.encode(encoder, seed if "steps" in encoder else 0)
        is_set = "n_clusters" in clusterer or clusterer.startswith("hdbscan")
        if (encoder, clusterer, seed) not in self.labels:
            count = {} if is_set else {"n_clusters": self.k}
            model = clusterbench.make_clusterer(clusterer, random_state=seed, **count)
            self.labels[encoder, clusterer, seed] = model.fit_predict(features.copy())
        labels = self.labels[encoder, clusterer, seed]
        flags = label_flags(labels, None if is_set else self.k)
        return {
            "acc": metrics.of_table(*metrics.contingency(self.true, labels), ["acc"])["acc"],
            "collapsed": any("collapsed" in flag for flag in flags),
            "clustering": between_runs.Clustering(f"{encoder}/{clusterer}", labels),
            **label_free.of_clustering(features, labels),
        }

    def judge(self, methods, merit):
        runs = [run for method in methods for run in self.scores[method] if not run["collapsed"]]
        for run, value in zip(runs, between_runs.consensus([run["clustering"] for run in runs])):
            run["consensus"] = 1 if value is None else max(0, value)
            run[merit] = run["separation"] * run["consensus"]

    def shortfalls(self):
        """For each criterion, a value for each sweep. A sweep is judged by its own runs alone."""
        found = collections.defaultdict(list)
        self.judge(self.scores, "merit, all runs as judges")
        for sweep in self.sweeps:
            self.judge(sweep, "merit")
            acc = {method: self.mean(method, "acc") for method in sweep}
            sound = [method for method in sweep if not self.mean(method, "collapsed")]
            for name in CRITERIA if sound else []:
                chosen = max(sound, key=lambda method: self.mean(method, name))
                found[name].append(max(acc.values()) - acc[chosen])
            found["at random"] += [max(acc.values()) - np.mean(list(acc.values()))] * bool(sound)
        return found

    def mean(self, method, name):
        return np.mean([run[name] for run in self.scores[method]])


def show(title, found):
    means = " | ".join(f"{np.mean(found[name]):.3f}" for name in [*CRITERIA, "at random"])
    print(f"| {title} | {len(found['merit'])} | {means} | {max(found['merit']):.3f} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # the sweeps hold poor settings on purpose
    cache = Path(sys.argv[1])
    cache.mkdir(parents=True, exist_ok=True)
    print(f"| Data | Sweeps | {' | '.join(CRITERIA)} | at random | merit's worst |")
    for group, names in GROUPS.items():
        pooled = collections.defaultdict(list)
        for name in (name for name in names if name in (sys.argv[2:] or names)):
            found = Runs(name, cache).shortfalls()
            show(name, found)
            for criterion, values in found.items():
                pooled[criterion] += values
        if pooled:
            show(group, pooled)
