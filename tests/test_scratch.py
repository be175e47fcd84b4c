"""The scratch recipe and its encoders."""

import numpy as np
import pytest
import torch
from helpers import accuracy, blob_images
from scipy import ndimage
from sklearn.cluster import KMeans

import clusterbench
from clusterbench import make_clusterer, make_encoder
from clusterbench_plugins.encoders.consensus import Consensus
from clusterbench_plugins.encoders.inferred_balance import InferredBalance
from clusterbench_plugins.encoders.self_label import SelfLabel
from clusterbench_plugins.neural.augment import Augmentation

QUICK_TEACHER = "patch-contrastive[n_filters=8,n_views=400,steps=5]"


@pytest.fixture(scope="module")
def digits():
    return clusterbench.load_dataset("digits", limit=600)


def kmeans_accuracy(features, labels):
    return accuracy(labels, KMeans(10, n_init=3, random_state=0).fit_predict(features))


def recipe(images, n_clusters, **params):
    settings = {"n_clusters": n_clusters, "random_state": 0}
    features = make_encoder("self-label", **params, **settings).fit_transform(images)
    return make_clusterer("adaptive", **settings).fit_predict(features)


def test_the_images_decide_on_mirroring_and_their_colour_does_not(digits):
    clouds = ndimage.gaussian_filter(
        np.random.default_rng(0).normal(size=(600, 8, 8, 1)), (0, 1, 1, 0)
    )
    clouds = (128 + 80 * clouds).astype(np.uint8)
    for images, mirrors in [(digits.images, False), (clouds, True)]:
        coloured = (images * [1, 0.6, 0.2]).astype(np.uint8)
        for same in (images, coloured, images.repeat(2, axis=0)[:1000]):
            assert Augmentation.suiting(same, 1).mirrors == mirrors


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("mirrors", [False, True])
def test_only_a_mirroring_augmentation_swaps_left_and_right(channels, mirrors):
    torch.manual_seed(0)
    ramps = torch.linspace(0.2, 0.7, 16).expand(200, channels, 16, 16)
    views = Augmentation(0.5, mirrors)(ramps).mean(dim=(1, 2))
    swapped = (views[:, 0] > views[:, -1]).float().mean()
    assert swapped == pytest.approx(0.5 * mirrors, abs=0.1)


@pytest.mark.parametrize(
    "spec",
    [
        "contrastive[width=8,depth=0]",
        "patch-contrastive[n_filters=32,n_views=3000,temperature=0.5]",
        "patch-contrastive[n_filters=16,n_views=30000]",  # with room for detail, so condensed
    ],
)
def test_contrastive_training_gathers_the_classes(digits, spec):
    def after(steps):
        encoder = make_encoder(spec, steps=steps, batch_size=64, random_state=0)
        return kmeans_accuracy(encoder.fit_transform(digits.images), digits.labels)

    assert 1 - after(100) < 0.7 * (1 - after(1))


def test_scattering_sees_direction_but_hardly_position():
    stripes = (127 + 127 * np.sin(np.arange(32) * 1.2)).astype("u1") * np.ones((32, 1), "u1")
    images = np.stack([stripes, np.roll(stripes, 2, axis=1), stripes.T])[..., None]
    plain, shifted, turned = (
        make_encoder("scatter").fit(blob_images(9, (32, 32, 1))[0]).transform(images)
    )
    assert np.linalg.norm(plain - shifted) < np.linalg.norm(plain - turned) / 3


def test_a_neighbor_embedding_helps_kmeans_also_on_unseen_images(digits):
    encoder = make_encoder("neighbor-embedding", n_clusters=10, random_state=0)
    features = encoder.fit(digits.images[:450]).transform(digits.images[450:])
    assert kmeans_accuracy(features, digits.labels[450:]) > 0.75


def test_the_consensus_draws_classes_together_also_among_unseen_images(digits):
    pixels = clusterbench.flatten(digits.images)
    model = Consensus()
    seen, unseen = model.fit_transform([pixels[:450]] * 2), model.transform([pixels[450:]] * 2)
    plain = kmeans_accuracy(pixels, digits.labels)
    assert kmeans_accuracy(np.vstack([seen, unseen]), digits.labels) > plain + 0.05


def test_the_network_corrects_a_noisy_first_clustering(digits):
    rng, pixels = np.random.default_rng(0), clusterbench.flatten(digits.images)
    noisy = np.where(rng.random(600) < 0.15, rng.integers(0, 10, 600), digits.labels)
    model = SelfLabel(rounds=2, steps=60, width=8, strength=0.3, learning_rate=0.01)
    model.set_params(random_state=0)
    seen = pixels[:450]
    model.fit([digits.images[:450], seen, seen, seen, np.eye(10, dtype="f4")[noisy[:450]]])
    no_opinion = np.full((150, 10), 0.1)
    marks = model.transform([digits.images[450:], None, None, pixels[450:], no_opinion])[:, :10]
    assert (marks.argmax(axis=1) == digits.labels[450:]).mean() > 0.88


@pytest.mark.parametrize(
    ("sizes", "spread", "is_evened"), [([100] * 3, 0.3, True), ([260, 30, 10], 0.1, False)]
)
def test_sizes_are_evened_only_where_the_data_allows(sizes, spread, is_evened):
    rng, true = np.random.default_rng(0), np.repeat(range(3), sizes)
    points = (np.eye(20)[true] + spread * rng.normal(size=(300, 20))).astype(np.float32)
    first = np.where(is_evened & (np.arange(300) < 30), 1, true)
    marks = InferredBalance(random_state=0).fit_transform([points, points, first])
    assert accuracy(true, marks.argmax(axis=1)) > 0.94


def test_self_labelling_keeps_a_group_of_three_and_every_cluster():
    images, labels = blob_images(60)
    labels[np.flatnonzero(labels == 2)[3:]] = -1
    images, labels = images[labels >= 0], labels[labels >= 0]
    labels[0] = 3  # a cluster of one, which its neighbours outvote
    pixels, first = clusterbench.flatten(images), np.eye(4, dtype="f4")[labels]
    model = SelfLabel(rounds=1, steps=20, width=4, random_state=0)
    marks = model.fit_transform([images, pixels, pixels, pixels, first])[:, :4]
    assert np.array_equal(marks, first)


@pytest.mark.parametrize("n_clusters", [4, "auto"])
def test_the_recipe_keeps_uneven_groups_whole(n_clusters):
    images, labels = blob_images(240, (12, 12, 3), classes=4)
    rows = np.concatenate([np.flatnonzero(labels == k)[:n] for k, n in enumerate([60, 20, 8, 3])])
    found = recipe(images[rows], n_clusters, teacher="patch-contrastive[n_filters=8,steps=20]")
    assert accuracy(labels[rows], found) == 1


def test_the_recipe_finds_many_small_groups():
    images, labels = blob_images(160, (12, 12, 1), classes=40)
    assert accuracy(labels, recipe(images, "auto", teacher="raw")) == 1


@pytest.mark.parametrize("rounds", [None, 1])
@pytest.mark.parametrize(
    ("copies", "n_clusters"), [([1], "auto"), ([1, 1], "auto"), ([1, 1], 2), ([9], 2), ([15, 2], 2)]
)
def test_the_recipe_takes_one_or_two_images_and_their_copies(copies, n_clusters, rounds):
    images, kinds = (x.repeat(copies, axis=0) for x in blob_images(len(copies)))
    found = recipe(images, n_clusters, teacher=QUICK_TEACHER, rounds=rounds, steps=2)
    assert accuracy(kinds * (n_clusters == 2), found) == 1
