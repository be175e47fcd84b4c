"""`adaptive` beside EVoC (pip install evoc), both left to choose the count."""

import numpy as np
import psutil
import pytest
from density_peers import without_noise
from sklearn.metrics import adjusted_rand_score as ari

from clusterbench_plugins.clusterers.adaptive import Adaptive


def embeddings(n, groups, imbalance):
    """Unit rows like an image model's: related groups in families, each with its own spread, its
    own few directions of variation, and noise."""
    rng = np.random.default_rng(1)
    shares = float(imbalance) ** -np.linspace(0, 1, groups)
    labels = rng.choice(groups, n, p=shares / shares.sum())
    spectrum = (np.arange(384) + 20.0) ** -0.5

    def directions(count):
        return (rng.normal(size=(count, 384)) * spectrum / np.linalg.norm(spectrum)).astype("f4")

    centres = directions(groups) + 0.7 * directions(groups)[np.arange(groups) // 5]
    points = np.empty((n, 384), "f4")
    for group, centre in enumerate(centres):
        size = np.count_nonzero(labels == group)
        own = rng.standard_normal((size, 8), "f4") @ directions(8) / 4
        rows = centre + rng.uniform(0.7, 1.4) * (own + 0.8 * directions(size))
        points[labels == group] = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return points, labels


@pytest.mark.parametrize(("groups", "imbalance"), [(20, 1), (300, 100)])
def test_beside_evoc(race, groups, imbalance):
    evoc = pytest.importorskip("evoc")
    points, true = embeddings(100_000, groups, imbalance)
    ours = ari(true, race.ours(lambda: Adaptive(random_state=7).fit_predict(points), rounds=1))
    evoc.EVoC().fit_predict(points[:3000])  # it compiles itself on first use
    seconds, labels = race.peer(lambda: evoc.EVoC().fit_predict(points))
    labels = without_noise(points, labels)  # untimed
    work = f"`adaptive`, 100,000 x 384, {groups} groups, imbalance {imbalance}"
    race.record(work, "EVoC", seconds, 2, f"ARI {ours:.3f} against {ari(true, labels):.3f}")
    assert ours >= ari(true, labels) - 0.001


def test_a_million_points(race):
    resource = pytest.importorskip("resource")
    if psutil.virtual_memory().available < 8e9:
        pytest.skip("needs 8 GB of free memory")
    points, true = embeddings(1_000_000, 300, 100)
    ours = ari(true, race.ours(lambda: Adaptive(random_state=7).fit_predict(points), rounds=1))
    seconds, _ = race.peer(lambda: Adaptive(random_state=7).fit_predict(points[:100_000]))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if psutil.MACOS else 1024)
    quality = f"ARI {ours:.3f}; peak {peak / 1e9:.1f} GB"
    race.record("`adaptive`, 1,000,000 x 384", "10 times its own 100,000", 10 * seconds, 1, quality)
    assert ours > 0.95 and peak < 8e9
