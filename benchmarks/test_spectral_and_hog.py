import numpy as np
import pytest
from skimage.feature import hog
from sklearn.cluster import SpectralClustering
from sklearn.metrics import normalized_mutual_info_score as nmi

import clusterbench
from clusterbench_plugins.clusterers.spectral import Spectral
from clusterbench_plugins.encoders.hog import HOG


def hidden_clusters():
    """Ten clusters, three of them rare, in noise that has a flat spectrum."""
    rng, sizes = np.random.default_rng(3), [1400] * 7 + [66] * 3
    labels = np.arange(10).repeat(sizes)
    return (rng.normal(0, 0.3, (10, 784))[labels] + rng.normal(size=(len(labels), 784))).astype(
        "f4"
    ), labels


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["mnist", "fashion-mnist", "rare clusters in flat noise"])
def test_spectral(race, load, name):
    if " " in name:
        points, true = hidden_clusters()
    else:
        data = load(name)
        points, true = clusterbench.flatten(data.images[data.is_test]), data.labels[data.is_test]
    ours = nmi(true, race.ours(lambda: Spectral(10, random_state=7).fit_predict(points)))
    peers = [
        SpectralClustering(10, affinity="nearest_neighbors", eigen_solver=solver, random_state=7)
        for solver in ["lobpcg", "arpack"][
            : 1 if " " in name else 2
        ]  # ARPACK takes minutes on noise
    ]
    seconds, labels = min(
        (race.peer(lambda p=p: p.fit_predict(points)) for p in peers), key=lambda r: r[0]
    )
    quality = f"NMI {ours:.3f} against {nmi(true, labels):.3f}"
    race.record(f"`spectral`, 10,000 x 784, {name}", "scikit-learn", seconds, 5, quality)
    assert ours > nmi(true, labels) - 0.01


def test_spectral_at_seven_times_the_points(race, load):
    data = load("mnist")
    points = clusterbench.flatten(data.images)
    ours = nmi(
        data.labels, race.ours(lambda: Spectral(10, random_state=7).fit_predict(points), rounds=1)
    )
    exact = nmi(data.labels, Spectral(10, random_state=7, search_size=None).fit_predict(points))
    seconds, _ = race.peer(lambda: Spectral(10, random_state=7).fit_predict(points[-10_000:]))
    quality = f"NMI {ours:.3f}; {exact:.3f} with exact search"
    race.record("`spectral`, 70,000 x 784", "15 times its own 10,000", 15 * seconds, 1, quality)
    assert ours > exact - 0.01


@pytest.mark.parametrize("name", ["mnist", "cifar10"])
def test_hog(race, load, name):
    images = np.ascontiguousarray(load(name).images[-5000:])
    ours = race.ours(lambda: HOG(cell_size=4).transform(images))
    seconds, theirs = race.peer(
        lambda: [hog(i, 9, (4, 4), (2, 2), channel_axis=-1) for i in images]
    )
    error = np.abs(ours - theirs).max()
    race.record(
        f"`hog`, 5,000 of {name}", "scikit-image", seconds, 20, f"values within {error:.0e}"
    )
    assert error < 1e-5
