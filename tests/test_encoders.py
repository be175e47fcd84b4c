import numpy as np
import pytest
import torch
from helpers import accuracy, blob_images
from skimage.feature import hog
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from torch.nn import functional as F

import clusterbench
from clusterbench import make_encoder
from clusterbench_plugins.neural import noise


@pytest.fixture(scope="module")
def digits():
    return clusterbench.load_dataset("digits", limit=600)


def kmeans_accuracy(features, labels):
    return accuracy(labels, KMeans(10, n_init=10, random_state=0).fit_predict(features))


@pytest.mark.parametrize(
    "name",
    [
        "contrastive",
        "patch-contrastive[n_views=3000,temperature=0.5]",
    ],
)
def test_the_loss_falls_and_the_codes_hold_the_classes(digits, name):
    encoder = make_encoder(name, "quick", epochs=20, batch_size=64, random_state=0).fit(
        digits.images
    )
    (trained,) = getattr(encoder, "steps_", {name: encoder}).values()
    assert trained.loss_curve_[-1] < 0.9 * trained.loss_curve_[0]
    assert kmeans_accuracy(encoder.transform(digits.images), digits.labels) > 0.3


@pytest.mark.parametrize(
    ("shape", "cell"), [((8, 8, 1), 2), ((28, 28, 1), 4), ((64, 64, 3), 8), ((30, 45, 3), 4)]
)
@pytest.mark.parametrize("orientations", [9, 8])
def test_hog_gives_scikit_images_values(shape, cell, orientations):
    images = blob_images(20, shape)[0] // 32 * 32  # coarse, for many ties and flat regions
    expected = [hog(image, orientations, (cell, cell), (2, 2), channel_axis=-1) for image in images]
    np.testing.assert_allclose(
        make_encoder("hog", orientations=orientations).transform(images), expected, atol=1e-5
    )


@pytest.mark.parametrize("side", [6, 20])
def test_pca_matches_scikit_learn(side):
    rng = np.random.default_rng(0)
    images = (
        128 + rng.normal(size=(200, 4)) * [12, 8, 5, 2] @ rng.normal(size=(4, side**2))
    ).astype("u1")
    ours = make_encoder("pca[n_components=2,drop=1]").fit(images.reshape(-1, side, side, 1))
    theirs = PCA(3).fit_transform(images / 255)[:, 1:]
    np.testing.assert_allclose(
        abs(ours.transform(images.reshape(-1, side, side, 1))), abs(theirs), atol=1e-3
    )


def test_scattering_sees_direction_but_hardly_position():
    stripes = (127 + 127 * np.sin(np.arange(32) * 1.2)).astype("u1") * np.ones((32, 1), "u1")
    images = np.stack([stripes, np.roll(stripes, 2, axis=1), stripes.T])[..., None]
    plain, shifted, turned = (
        make_encoder("scatter").fit(blob_images(9, (32, 32, 1))[0]).transform(images)
    )
    assert np.linalg.norm(plain - shifted) < np.linalg.norm(plain - turned) / 3


def test_a_neighbor_embedding_helps_kmeans_also_on_unseen_images(digits):
    encoder = make_encoder("neighbor-embedding", n_clusters=10, random_state=0).fit(
        digits.images[:450]
    )
    assert kmeans_accuracy(encoder.transform(digits.images[450:]), digits.labels[450:]) > 0.75


def test_self_labelling_corrects_a_noisy_first_clustering(digits):
    from clusterbench_plugins.encoders.self_label import SelfLabel

    rng, features = np.random.default_rng(0), clusterbench.flatten(digits.images)
    noisy = np.where(rng.random(600) < 0.15, rng.integers(0, 10, 600), digits.labels)
    model = SelfLabel(rounds=2, steps=80, strength=0.5, random_state=0).fit(
        [digits.images, features, features, noisy]
    )
    found = model.transform([digits.images, features, features, None]).argmax(axis=1)
    assert (found == digits.labels).mean() > (noisy == digits.labels).mean() + 0.05


def test_resampling_matches_torchs_affine_grid():
    torch.manual_seed(0)
    images, theta = torch.rand(4, 3, 9, 14), torch.randn(4, 2, 3)
    grid = F.affine_grid(theta, images.shape, align_corners=False)
    expected = F.grid_sample(images, grid, padding_mode="border", align_corners=False)
    torch.testing.assert_close(
        noise.resample(images, theta[..., :2], theta[..., 2]), expected, atol=1e-4, rtol=0
    )
