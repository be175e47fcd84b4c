import itertools

import numpy as np
import pytest
import torch
from helpers import accuracy
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist
from sklearn import cluster, datasets
from sklearn.metrics import adjusted_rand_score

import clusterbench
from clusterbench import make_clusterer
from clusterbench_plugins import graph, hooks
from clusterbench_plugins.clusterers import dec, lloyd, zac
from clusterbench_plugins.copies import keeps_copies_together
from clusterbench_plugins.linear import unit_rows

pytestmark = pytest.mark.filterwarnings("ignore:disconnected graph")


def blobs(count=300, width=20, centres=4, spread=1.0):
    points, labels = datasets.make_blobs(
        count, width, centers=centres, cluster_std=spread, random_state=0
    )
    return points.astype("f4"), labels


def subspaces(each=60, noise=0.01):
    rng = np.random.default_rng(0)
    points = np.vstack([rng.normal(size=(each, 3)) @ rng.normal(size=(3, 30)) for _ in range(4)])
    return (points + rng.normal(0, noise, points.shape)).astype("f4"), np.arange(4).repeat(each)


def predict(spec, points, count, **params):
    return make_clusterer(spec, n_clusters=count, random_state=0, **params).fit_predict(points)


def inertia(points, labels):
    return sum(
        points[labels == k].var(axis=0, dtype=float).sum() * (labels == k).sum()
        for k in set(labels)
    )


@pytest.mark.parametrize(
    "spec",
    [
        *("kmeans", "fast-kmeans", "faiss", "spectral", "fcm", "lsc-r", "lsc-k", "nmf", "zac"),
        *("dec[steps=30]", "idec[steps=30]", "gmm", "ward", "hdbscan", "linear-head"),
    ],
)
def test_blobs(spec):
    if spec == "faiss":
        pytest.importorskip("faiss")
    points, labels = blobs()
    assert accuracy(labels, predict(spec, points, 4)) == 1


@pytest.mark.parametrize(
    "spec", ["spectral", "zac", "lsc-r", "lsc-k", "hdbscan[min_cluster_size=50]"]
)
def test_rings(spec):
    points, labels = datasets.make_circles(800, noise=0.03, factor=0.4, random_state=0)
    assert accuracy(labels, predict(spec, points.astype("f4"), 2)) > 0.99


@pytest.mark.parametrize("spec", ["lrr", "lsr1", "lsr2", "slrr[n_samples=100]"])
def test_unions_of_subspaces(spec):
    points, labels = subspaces()
    assert accuracy(labels, predict(spec, points, 4)) > 0.98
    assert accuracy(labels, predict("kmeans", points, 4)) < 0.6


@pytest.mark.parametrize("name", ["zac", "gmm", "hdbscan"])
def test_a_sample_keeps_a_cluster_of_two_percent(name):
    points, labels = datasets.make_blobs([1500, 1440, 60], 20, random_state=1)
    assert accuracy(labels, predict(name, points.astype("f4"), 3, sample_size=1200)) == 1


def builtin_clusterers():
    return [name for name in hooks.clusterbench_clusterers() if name != "iic"]  # it takes images


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", builtin_clusterers())
def test_equal_rows_share_a_cluster(name):
    if name == "faiss":
        pytest.importorskip("faiss")
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.r_[np.zeros(100, int), np.arange(60).repeat(2)])
    points = rng.random((60, 300), "f4")[groups]
    model = make_clusterer(f"{name}[steps=10]" if name.endswith("dec") else name)
    wanted = {"n_clusters": 6, "random_state": 0}
    model.set_params(**{key: wanted[key] for key in wanted if key in model.get_params()})
    assert len(set(zip(groups, model.fit_predict(points)))) == 60


@pytest.mark.parametrize(
    ("first_try", "expected"),
    [([0, 1, 0, 1, 1, 2], [0, 0, 0, 1, 1, 2]), ([0, 0, 1, 2, 2, 2], [0, 0, 0, 1, 1, 2])],
    ids=["by majority", "anew, as a cluster would be lost"],
)
def test_parted_copies_are_joined(first_try, expected):
    class Parting:
        n_clusters = 3

        @keeps_copies_together
        def fit_predict(self, features):
            return np.array(first_try)

    points = np.array([[0.0, 1], [-0.0, 1], [0, 1], [1, 0], [1, 0], [2, 2]], "f4")
    assert adjusted_rand_score(expected, Parting().fit_predict(points)) == 1


@pytest.mark.parametrize("seed", range(3))
def test_gmm_on_columns_of_very_different_scales(seed):
    points, labels = datasets.load_wine(return_X_y=True)
    model = make_clusterer("gmm", n_clusters=3, random_state=seed)
    assert adjusted_rand_score(labels, model.fit_predict(points.astype("f4"))) > 0.83


@pytest.mark.parametrize("covariance", ["full", "tied", "diag"])
def test_gmm_is_not_misled_by_faint_noise_that_it_standardises(covariance):
    points, labels = datasets.make_blobs(300, 2, centers=5, cluster_std=0.5, random_state=3)
    points = np.c_[points, np.random.default_rng(0).normal(0, 1e-3, (300, 20)), np.ones(300)]
    assert accuracy(labels, predict("gmm", points, 5, covariance_type=covariance)) > 0.99


@pytest.mark.parametrize("seed", range(3))
def test_spectral_follows_long_thin_arms(seed):
    labels, radii = np.arange(2000) % 4, np.linspace(0.01, 1, 2000)
    arms = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])[labels] * radii[:, None]
    points = (arms + np.random.default_rng(0).normal(0, 0.001, arms.shape)).astype("f4")
    model = make_clusterer("spectral", n_clusters=4, random_state=seed)
    assert accuracy(labels, model.fit_predict(points)) > 0.97


def test_lsr_against_ridge_regression():
    points = subspaces(10, noise=0.3)[0]
    x = unit_rows(points.astype(float))
    with_self = np.linalg.solve(x @ x.T + 0.1 * np.eye(40), x @ x.T)
    np.testing.assert_allclose(
        make_clusterer("lsr2[lam=0.1]").affinity(points), abs(with_self), atol=1e-5
    )
    without = np.zeros((40, 40))
    for j in range(40):
        others = np.arange(40) != j
        without[others, j] = np.linalg.solve(
            x[others] @ x[others].T + 0.1 * np.eye(39), x[others] @ x[j]
        )
    np.testing.assert_allclose(
        make_clusterer("lsr1[lam=0.1]").affinity(points), abs(without) + abs(without.T), atol=1e-5
    )


def test_lrr_on_clean_data_is_the_shape_interaction_matrix():
    points = subspaces(noise=0)[0]
    vectors, values = make_clusterer("lrr[lam=10]").representation(points)
    basis = np.linalg.svd(unit_rows(points), full_matrices=False)[0][:, :12]
    np.testing.assert_allclose(vectors * values @ vectors.T, basis @ basis.T, atol=2e-3)


def test_fcm_ends_at_a_fixed_point_and_does_not_collapse_in_many_dimensions():
    points = blobs(spread=4)[0]
    model = make_clusterer("fcm[m=2,tol=1e-9]", n_clusters=4, random_state=0).fit(points)
    closeness = cdist(points, model.cluster_centers_) ** -2
    np.testing.assert_allclose(
        model.memberships_, closeness / closeness.sum(1, keepdims=True), atol=1e-3
    )
    points, labels = blobs(600, 500, 10, spread=20)
    assert (
        accuracy(labels, predict("fcm", points, 10))
        > 0.85
        > accuracy(labels, predict("fcm[m=2]", points, 10))
    )


def test_zacs_gains_against_the_dense_formula():
    points = np.random.default_rng(0).normal(size=(60, 3))
    p, labels = zac.transitions(*graph.neighbors(points, 8)), np.arange(60) % 4
    dense = p.toarray()

    def popularity(members, among):
        inverse = np.linalg.inv(np.eye(among.sum()) - 0.01 * dense[among][:, among])
        return np.log(inverse.diagonal()[members[among]]).mean()

    merger = zac.Merger(p, labels, 0.01)
    for a, b in itertools.permutations(range(4), 2):
        both = np.isin(labels, (a, b))
        gain = sum(
            popularity(labels == c, both) - popularity(labels == c, labels == c) for c in (a, b)
        )
        assert merger.gains(a)[b] == pytest.approx(gain, rel=1e-3)


def test_zac_joins_what_no_cycle_links():
    points, labels = blobs(centres=5)
    with pytest.warns(UserWarning, match="disconnected graph: 5"):
        found = predict("zac", points, 3)
    assert len(set(found)) == 3 and len(set(zip(labels, found))) == 5


def test_decs_distributions_by_hand():
    q = dec.soft_assignments(torch.tensor([[0.0], [1]]), torch.tensor([[0.0], [2]]))
    np.testing.assert_allclose(q, [[5 / 6, 1 / 6], [1 / 2, 1 / 2]], rtol=1e-6)
    np.testing.assert_allclose(
        dec.target_distribution(q), [[25 / 27, 2 / 27], [1 / 3, 2 / 3]], rtol=1e-6
    )


def test_ward_and_spectral_match_scikit_learn():
    points = blobs(spread=7)[0]
    assert (
        adjusted_rand_score(
            predict("ward", points, 4), cluster.AgglomerativeClustering(4).fit_predict(points)
        )
        == 1
    )
    peer = cluster.SpectralClustering(
        4, affinity="nearest_neighbors", n_neighbors=11, random_state=0
    )
    assert adjusted_rand_score(predict("spectral", points, 4), peer.fit_predict(points)) > 0.9


@pytest.mark.parametrize("spread", [1, 6])
def test_the_spectral_step_against_a_dense_decomposition(spread):
    affinity = graph.neighbor_graph(blobs(600, spread=spread)[0], 10)
    ours = graph.top_eigenvectors(affinity, 6, 0)
    theirs = np.linalg.eigh(csgraph.laplacian(affinity.toarray(), normed=True))[1][:, :6]
    np.testing.assert_allclose(ours @ ours.T, theirs @ theirs.T, atol=1e-3)


def test_neighbours_are_exact_in_small_sets_and_nearly_so_in_large_ones():
    points = blobs(4000, 10, 30, spread=3)[0]
    exact = cdist(points, points).argsort(axis=1)[:, 1:6]
    assert (graph.neighbors(points, 5)[1] == exact).mean() > 0.9999
    assert (graph.neighbors(points, 5, search_size=800)[1] == exact).mean() > 0.97
    assert (graph.neighbors(np.zeros((20, 2)), 5)[1] != np.arange(20)[:, None]).all()


def rare_clusters():
    rng = np.random.default_rng(1)
    centres, sizes = rng.normal(0, 4, (8, 100)), [10_000] * 3 + [12] * 5
    return (centres.repeat(sizes, axis=0) + rng.normal(size=(sum(sizes), 100))).astype("f4")


@pytest.mark.parametrize(
    ("make", "count"),
    [
        (lambda: np.random.default_rng(0).normal(size=(3000, 150)).astype("f4"), 10),
        (rare_clusters, 8),
        (lambda: blobs(3000, 10, 60, spread=2)[0], 60),
        (lambda: blobs(spread=5)[0] + 10_000, 4),
    ],
    ids=["flat spectrum", "rare clusters", "many clusters", "far from the origin"],
)
def test_fast_kmeans_reaches_scikit_learns_inertia(make, count):
    points = make()
    model = make_clusterer("fast-kmeans", n_clusters=count, random_state=0).fit(points)
    theirs = cluster.KMeans(count, n_init=10, random_state=0).fit_predict(points)
    assert inertia(points, model.labels_) <= 1.001 * inertia(points, theirs)
    assert model.inertia_ == pytest.approx(inertia(points, model.labels_), rel=1e-3)
    assert (cdist(points, model.cluster_centers_).argmin(axis=1) == model.labels_).mean() > 0.999


def test_hartigans_rule_moves_a_point_that_is_nearest_to_its_own_centre():
    # {0, 2} and {3.2} have inertia 2; {0} and {2, 3.2} have 0.72.
    points, centres = torch.tensor([[0.0], [2.0], [3.2]]), torch.tensor([[1.0], [3.2]])
    moved = lloyd.cheapest(points, centres, torch.tensor([2.0, 1.0]), torch.tensor([0, 0, 1]))
    assert moved.tolist() == [0, 1, 1]


def test_fast_kmeans_with_duplicates_and_as_many_clusters_as_points():
    points = np.eye(3, dtype="f4")
    assert (
        len(set(predict("fast-kmeans", points, 3)))
        == len(set(predict("fast-kmeans", points.repeat(9, 0), 5)))
        == 3
    )


def test_faiss_trains_on_every_point():
    pytest.importorskip("faiss")
    points = np.random.default_rng(0).normal(size=(5000, 4)).astype("f4")
    assert make_clusterer("faiss", n_clusters=1).fit(points).cluster_centers_[0] == pytest.approx(
        points.mean(0), abs=1e-5
    )


@pytest.mark.parametrize(
    "options", [("--clusterers", "faiss[gpu=true]"), ("--encoders", "cae", "--device", "cuda")]
)
def test_asking_for_a_missing_gpu_is_an_error(cli, options):
    pytest.importorskip("faiss")
    if torch.cuda.is_available():
        pytest.skip("needs a machine without a GPU")
    assert "GPU" in cli("run", "--encoders", "raw", *options, status=2).stderr


@pytest.mark.parametrize(
    ("spec", "relative"), [("lrr", "slrr"), ("lsr1", "lsc-k"), ("ward", "fast-kmeans")]
)
def test_dense_methods_refuse_what_cannot_fit(spec, relative):
    with pytest.raises(clusterbench.Skip, match=f"GB of memory.*{relative}"):
        predict(spec, np.zeros((3_000_000, 1), "f4"), 2)
