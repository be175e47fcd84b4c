"""The scratch recipe on small sets, in float32 on one AVX2 core, beside another checkout.

git worktree add /tmp/earlier 86ea69f
CLUSTERBENCH_EARLIER=/tmp/earlier pytest benchmarks/test_scratch_speed.py
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from test_autoencoder_speed import ONE_AVX2_CORE

import clusterbench
from clusterbench.scores.metrics import score

RECIPE = """
import sys, time, tomllib, numpy, torch, clusterbench
torch.cpu._is_avx512_bf16_supported = lambda: False
recipe, images, labels, count = sys.argv[1:]
recipe, images = tomllib.load(open(recipe, "rb")), numpy.load(images)
settings = {"n_clusters": int(count), "random_state": 7}
encoder = clusterbench.make_encoder(recipe["encoders"][0], device="cpu", **settings)
clusterer = clusterbench.make_clusterer(recipe["clusterers"][0], **settings)
started = time.process_time()
numpy.save(labels, clusterer.fit_predict(encoder.fit_transform(images)))
print(time.process_time() - started)
"""


def seconds_and_labels(tree, folder, count):
    plugins, labels = Path(tree, "plugins"), folder / "labels.npy"
    path = os.pathsep.join([str(tree), str(plugins)])
    recipe = plugins / "clusterbench_plugins/experiments/scratch.toml"
    command = [
        sys.executable,
        "-P",
        "-c",
        RECIPE,
        recipe,
        folder / "images.npy",
        labels,
        str(count),
    ]
    output = subprocess.check_output(command, env=os.environ | ONE_AVX2_CORE | {"PYTHONPATH": path})
    return float(output), np.load(labels)


@pytest.mark.skipif("CLUSTERBENCH_EARLIER" not in os.environ, reason="needs another checkout")
@pytest.mark.parametrize(("name", "size"), [("caltech10", 900), ("mnist", 250), ("mnist", 1500)])
def test_small_sets(race, load, tmp_path, name, size):
    data = load(name)
    rows = np.random.default_rng(0).permutation(len(data.images))[:size]
    images, true, count = data.images[rows], data.labels[rows], len(data.class_names)
    np.save(tmp_path / "images.npy", images)
    here, earlier = Path(__file__).parents[1], os.environ["CLUSTERBENCH_EARLIER"]
    race.seconds, ours = race.ours(lambda: seconds_and_labels(here, tmp_path, count), 1)
    seconds, theirs = seconds_and_labels(earlier, tmp_path, count)
    spectral = clusterbench.make_clusterer("spectral", n_clusters=count, random_state=7)
    plain = spectral.fit_predict(clusterbench.make_encoder("hog").fit_transform(images))
    accuracies = (score(true, labels)["acc"] for labels in (ours, theirs, plain))
    quality = "ACC {:.3f} against {:.3f}; `hog/spectral` {:.3f}".format(*accuracies)
    race.record(f"`scratch`, {size:,} of {name}", "the earlier checkout", seconds, 4, quality)
