import numpy as np
import pytest
import torch
from sklearn.cluster import KMeans

import clusterbench
from clusterbench_plugins.clusterers.faiss_kmeans import FaissKMeans
from clusterbench_plugins.clusterers.fast_kmeans import FastKMeans


def inertia(points, labels):
    clusters = (points[labels == label] for label in np.unique(labels))
    return sum(
        float(np.square(c - c.mean(axis=0, dtype=float).astype("f4")).sum(dtype=float))
        for c in clusters
    )


def against_both(race, work, points, k, targets):
    labels = race.ours(lambda: FastKMeans(k, random_state=7, device="cpu").fit_predict(points))
    peers = {
        "scikit-learn": KMeans(k, n_init=10, random_state=7),
        "FAISS": FaissKMeans(k, random_state=7, gpu=False),
    }
    excess = {}
    for number, (name, peer) in enumerate(peers.items()):
        seconds, theirs = race.peer(lambda peer=peer: peer.fit_predict(points))
        excess[name] = inertia(points, labels) / inertia(points, theirs) - 1
        target = targets[number] or (2 if seconds > 1 else 1)
        race.record(f"`fast-kmeans`, {work}", name, seconds, target, f"inertia {excess[name]:+.2%}")
    assert excess["scikit-learn"] < 0.001


@pytest.mark.parametrize("name", ["mnist", "fashion-mnist", "cifar10"])
def test_pixels(race, load, name):
    against_both(race, name, clusterbench.flatten(load(name).images), 10, targets=(20, 8))


def components(images, count):
    return clusterbench.make_encoder("pca", n_components=count).fit_transform(images)


def photo_patches(load, count):
    grey = load("cifar10").images[..., 1] / np.float32(255)
    return grey.reshape(-1, 4, 8, 4, 8).swapaxes(2, 3).reshape(-1, 64)[np.arange(count) % 960_000]


def rare_clusters(load):
    rng, sizes = np.random.default_rng(3), [20_000] * 5 + [20] * 5
    centres = rng.normal(0, 3, (10, 200)).astype("f4")
    return centres.repeat(sizes, axis=0) + rng.standard_normal((sum(sizes), 200), "f4")


SHAPES = {
    "900 x 512": (lambda load: components(load("caltech10").images, 512), 10),
    "10,000 x 10": (lambda load: components(load("mnist").images[-10_000:], 10), 10),
    "1,000,000 x 64": (lambda load: photo_patches(load, 1_000_000), 10),
    "10,000 x 784, k=100": (lambda load: clusterbench.flatten(load("mnist").images[-10_000:]), 100),
    "30,000 x 64, k=1,000": (
        lambda load: components(load("fashion-mnist").images[:30_000], 64),
        1000,
    ),
    "flat spectrum": (
        lambda load: np.random.default_rng(3).standard_normal((20_000, 256), "f4"),
        10,
    ),
    "rare clusters": (rare_clusters, 10),
}


TARGETS = {"10,000 x 10": (1.5, None), "30,000 x 64, k=1,000": (None, 5)}


@pytest.mark.parametrize("shape", SHAPES)
def test_shapes(race, load, shape):
    make, k = SHAPES[shape]
    against_both(race, shape, make(load), k, TARGETS.get(shape, (None, None)))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_on_a_gpu(race, load):
    points = clusterbench.flatten(load("cifar10").images)
    labels = race.ours(lambda: FastKMeans(10, random_state=7, device="cuda").fit_predict(points))
    seconds, theirs = race.peer(
        lambda: FastKMeans(10, random_state=7, device="cpu").fit_predict(points)
    )
    race.record("`fast-kmeans` on CUDA, cifar10", "itself on the CPU", seconds, 1)
    assert inertia(points, labels) < 1.001 * inertia(points, theirs)
