"""The adaptive clusterer, on data whose groups are known by construction."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.cluster import hierarchy
from sklearn import datasets, metrics
from sklearn.metrics import adjusted_rand_score as ari

import clusterbench
from clusterbench_plugins.clusterers.adaptive import Adaptive
from clusterbench_plugins.grouping.merit import silhouette
from clusterbench_plugins.grouping.terrain import mean_distances
from clusterbench_plugins.grouping.trees import Dendrogram


def embeddings(sizes, noise=0.8, seed=0, width=96):
    """Unit rows around unrelated centres. A size of 1 is a one-off."""
    rng, labels = np.random.default_rng(seed), np.arange(len(sizes)).repeat(sizes)
    rows = rng.normal(size=(len(sizes), width))[labels]
    rows += noise * rng.normal(size=rows.shape)
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype("f4"), labels


def fitted(points, count="auto", **settings):
    return Adaptive(count, random_state=0, **settings).fit(points)


@pytest.mark.parametrize(
    "sizes", [[110, 55, 32, 20, 12, 8, 6, 4, 3], [200, 3], [400, 20, 5], [4, 4, 4]]
)
@pytest.mark.parametrize("is_told", [False, True])
def test_groups_of_any_sizes(sizes, is_told):
    points, true = embeddings(sizes)
    model = fitted(points, len(sizes) if is_told else "auto")
    assert ari(true, model.labels_) == 1
    assert model.n_clusters_ == len(sizes)


def test_hundreds_of_groups():
    points, true = embeddings([3, 4, 8] * 70, noise=0.6)
    assert ari(true, fitted(points).labels_) == 1


def test_even_groups_that_overlap_come_close_to_the_best_possible():
    rng, true = np.random.default_rng(0), np.arange(6).repeat(100)
    centres = 3 * np.eye(6, 40)
    points = centres[true] + rng.normal(size=(600, 40))
    best = metrics.pairwise_distances_argmin(points, centres)
    assert ari(true, fitted(points).labels_) > ari(true, best) - 0.06


@pytest.mark.parametrize("shape", [(8, 384), (150, 384), (200, 2), (60, 1), (200, 8)])
def test_one_cloud_is_one_cluster(shape):
    points = np.random.default_rng(0).normal(size=shape) / np.arange(1, shape[1] + 1) ** 0.5
    assert fitted(points + 5).n_clusters_ == 1


@pytest.mark.parametrize("count", ["auto", 4])
def test_a_group_of_three_beside_large_loose_groups(count):
    points, true = embeddings([200, 200, 200, 3], noise=1.6)
    points[-3:] = embeddings([3], noise=0.6, seed=1)[0]
    labels = fitted(points, count).labels_
    assert np.flatnonzero(labels == labels[-1]).tolist() == [600, 601, 602]
    assert ari(true, labels) > 0.97


@pytest.mark.parametrize("count", ["auto", 3])
def test_one_offs_are_assigned_but_untypical(count):
    points, true = embeddings([60, 30, 10] + [1] * 5)
    model = fitted(points, count)
    assert ari(true[:100], model.labels_[:100]) == 1
    assert set(model.labels_) == {0, 1, 2}
    assert 0 <= model.typicality_[100:].max() < 0.2 < model.typicality_[:100].min() <= 1


def test_copies_share_a_cluster_and_make_no_groups_by_themselves():
    points, true = embeddings([30, 20, 10])
    assert ari(true.repeat(3), fitted(points.repeat(3, axis=0)).labels_) == 1
    labels = fitted(points.repeat(3, axis=0), 25).labels_.reshape(-1, 3)
    assert (labels == labels[:, :1]).all() and len(np.unique(labels)) == 25


@pytest.mark.parametrize("copies", [[1] * 60 + [100], [40, 30, 20]])
def test_a_much_copied_point_is_a_group(copies):
    points, true = embeddings([30, 30, 1] if len(copies) > 3 else [1, 1, 1])
    assert ari(true.repeat(copies), fitted(points.repeat(copies, axis=0)).labels_) == 1


@pytest.mark.parametrize("width", [1, 3, 40])
@pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 9])
def test_few_points_give_every_count(n, width):
    points = np.random.default_rng(n).normal(size=(n, width))
    for count in ["auto", *range(1, n + 1)]:
        model = fitted(points, count)
        assert set(model.labels_) == set(range(model.n_clusters_))
        assert count in ("auto", model.n_clusters_)
        assert ((model.typicality_ >= 0) & (model.typicality_ <= 1)).all()


@pytest.mark.parametrize("count", ["auto", 3])
def test_constant_features_are_one_cluster(count):
    assert fitted(np.full((20, 30), 7), count).labels_.tolist() == [0] * 20


def test_impossible_input_is_refused():
    with pytest.raises(clusterbench.InputError, match="fewer points"):
        fitted(np.eye(3), 4)
    with pytest.raises(clusterbench.InputError, match="NaN"):
        fitted(np.full((5, 2), np.nan))


def test_row_order_scale_and_offset_make_no_difference():
    points, true = embeddings([40, 30, 20], noise=2.5)
    order = np.random.default_rng(0).permutation(len(points))
    assert (fitted(points[order], 5).labels_ == fitted(points, 5).labels_[order]).all()
    points, true = embeddings([40, 30, 5])
    for changed in (points * 1e-9, points * 1e9, points + 1000):
        assert ari(true, fitted(changed).labels_) == 1


@pytest.mark.parametrize(
    "table",
    [
        datasets.make_blobs(
            [200, 60, 15, 3], 2, centers=[[0, 0], [12, 0], [0, 12], [25, 25]], random_state=0
        ),
        datasets.make_circles(300, noise=0.02, factor=0.4, random_state=0),
    ],
    ids=["uneven blobs", "rings"],
)
def test_narrow_tables(table):
    points, true = table
    padded = np.pad(points, ((0, 0), (0, 30)))
    assert ari(true, fitted(points).labels_) == ari(true, fitted(padded).labels_) == 1


def test_columns_in_unlike_units():
    points, true = datasets.load_wine(return_X_y=True)
    assert ari(true, fitted(points, 3).labels_) > 0.75  # k-means scores 0.37


def test_a_sample_finds_the_groups_that_it_missed():
    points, true = embeddings([3000, 1500, 500, 10, 4, 3], noise=0.6)
    assert ari(true[-517:], fitted(points, sample_size=200).labels_[-517:]) == 1


def test_a_sample_too_small_for_the_count_says_so():
    with pytest.warns(UserWarning, match="raise sample_size"):
        fitted(embeddings([10] * 100, noise=0.3)[0], sample_size=100)


def test_silhouette_agrees_with_scikit_learn():
    points, labels = embeddings([20, 7, 1], noise=2)
    expected = metrics.silhouette_score(points, labels, metric="sqeuclidean")
    ours = silhouette(mean_distances(points, points, labels), labels)
    assert ours == pytest.approx(expected, abs=1e-5)


def test_cuts_agree_with_scipy_and_pass_over_strays():
    points = embeddings([40], noise=2)[0]
    expected = hierarchy.fcluster(hierarchy.ward(points), 7, "maxclust")
    assert ari(expected, Dendrogram(points, "ward").cut(7, smallest=1)) == 1
    line = np.array([0, 1, 2, 10, 11, 12, 100], "f4")[:, None]
    assert ari([0, 0, 0, 1, 1, 1, 1], Dendrogram(line, "average").cut(2, smallest=3)) == 1


def test_it_needs_no_torch():
    code = "import sys, clusterbench_plugins.clusterers.adaptive; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
