"""What training achieves. Each measure is also taken of a network that has not learnt."""

import cloudpickle
import numpy as np
import pytest
import torch
from helpers import accuracy, blob_images
from sklearn.cluster import KMeans
from sklearn.datasets import make_circles
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import clusterbench
from clusterbench import make_encoder
from clusterbench_plugins.encoders import single_ae
from clusterbench_plugins.encoders.bae import BAE, neighborhood_means
from clusterbench_plugins.neural.views import make_view
from clusterbench_plugins.neural.whitening import steady_directions
from clusterbench_plugins.smoothing import Smoothing

SETTINGS = {
    "cae": {"steps": 300, "batch_size": 32},
    "aae": {"steps": 100, "warp": 0.1},
    "sae": {"steps": 60, "warp": 0.0},
    "vae": {"steps": 120, "beta": 0.1},
    "dae": {"steps": 100, "warp": 0.0},
    "sparse-ae": {"steps": 200, "learning_rate": 3e-3},
    "single-ae": {"steps": 50, "learning_rate": 3e-3, "n_components": 30},
}


@pytest.fixture(scope="module")
def digits():
    return clusterbench.load_dataset("digits", limit=600)


def fit(name, images, **changes):
    settings = {"batch_size": 48, "random_state": 0, **SETTINGS[name], **changes}
    if name != "single-ae":
        return make_encoder(name, **settings).fit(images)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(single_ae, "_HIDDEN_WIDTHS", [128, 64, 64])
        return single_ae.SingleAE(code_size=32, **settings).fit(images)


@pytest.fixture(scope="module", params=SETTINGS)
def trained(request, digits):
    return request.param, fit(request.param, digits.images[:450])


def kmeans_accuracy(features, labels):
    return accuracy(
        labels, KMeans(len(set(labels)), n_init=5, random_state=0).fit_predict(features)
    )


def unexplained(encoder, images):
    """The squared error of the reconstructions, as a share of that of the mean image."""
    if isinstance(encoder, single_ae.SingleAE):
        images = make_view(images, encoder.view)
    pixels = clusterbench.flatten(images)
    restored = encoder.apply(lambda x: encoder.reconstruct(x).flatten(1), images)
    return np.square(restored - pixels).mean() / pixels.var(axis=0).mean()


def test_training_teaches_it_to_reconstruct_unseen_images(trained, digits):
    name, encoder = trained
    untrained = fit(name, digits.images[:450], steps=1, learning_rate=1e-12)
    unseen = digits.images[450:]
    assert unexplained(encoder, unseen) < 0.75 < 0.9 < unexplained(untrained, unseen)
    assert kmeans_accuracy(encoder.transform(digits.images), digits.labels) > 0.5


def test_a_fitted_one_pickles_with_little_but_its_weights(trained, digits):
    _, encoder = trained
    pickled = cloudpickle.dumps(encoder)
    weights = sum(tensor.nbytes for tensor in encoder.network_.state_dict().values())
    codes = encoder.smoothing_.known.nbytes if hasattr(encoder, "smoothing_") else 0
    assert len(pickled) < 1.2 * weights + codes + 20_000  # the images alone are 28,800 bytes
    some = digits.images[:20]
    assert np.array_equal(cloudpickle.loads(pickled).transform(some), encoder.transform(some))


def test_features_do_not_depend_on_the_other_images(trained, digits):
    _, encoder = trained
    together = encoder.transform(digits.images[:20])
    np.testing.assert_allclose(encoder.transform(digits.images[7:8]), together[7:8], atol=1e-4)


@pytest.mark.parametrize("name", ["cae", "aae", "single-ae"])
@pytest.mark.parametrize("count", [1, 3])
def test_a_few_equal_images_get_finite_features(name, count):
    images = np.full((count, 9, 7, 3), 80, np.uint8)
    assert np.isfinite(fit(name, images, steps=2).transform(images)).all()


def test_smoothing_by_hand():
    known = np.array([[4, 0], [0, 3], *[[-50, -50]] * 18], np.float32)
    code = np.array([[2, 5]], np.float32)
    np.testing.assert_allclose(Smoothing(known, 2)(code), [[0.6, 0.8]])
    np.testing.assert_allclose(Smoothing(known, 5)(code), [[0.6, 0.8]])  # 20 codes allow only two
    np.testing.assert_array_equal(Smoothing(known, 0)(code), code)


@pytest.mark.parametrize("seed", range(3))
def test_the_caes_two_filters_stay_alive(digits, seed):
    cae = fit("cae", digits.images, steps=80, whitening_rank=None, random_state=seed)
    assert cae.transform(digits.images).reshape(600, 2, -1).std(axis=0).max(axis=1).min() > 0


def test_the_caes_contrastive_loss_helps_kmeans(digits):
    plain, contrasted = (
        kmeans_accuracy(
            fit("cae", digits.images, steps=150, contrast_weight=weight).transform(digits.images),
            digits.labels,
        )
        for weight in (0, 0.3)
    )
    assert contrasted > plain + 0.05


def test_the_whitenings_warp_leaves_the_caes_training_alone(digits):
    still, warped = (
        fit("cae", digits.images[:64], steps=3, whitening_warp=warp).loss_curve_
        for warp in (0, 0.4)
    )
    assert still == warped


def test_the_quick_cae_reconstructs_bright_strokes(real_data):
    images = clusterbench.load_dataset("mnist", real_data).images[:1500]
    cae = make_encoder("cae", "quick", whitening_rank=None, random_state=1).fit(images)
    assert cae.apply(cae.reconstruct, images[:50]).max(axis=(1, 2, 3)).mean() > 0.75


def test_the_aaes_codes_spread_like_the_prior(digits):
    def distance_from_unit_spread(weight):
        settings = {"code_noise": 0, "whitening_rank": None, "steps": 150, "warp": 0.4}
        aae = fit("aae", digits.images, adversarial_weight=weight, **settings)
        codes = aae.transform(digits.images)
        return np.abs(np.log(codes.std(axis=0))).mean()

    assert distance_from_unit_spread(0.05) < 0.7 * distance_from_unit_spread(0)


def test_sparse_codes_are_sparse(digits):
    codes = fit("sparse-ae", digits.images, steps=80).transform(digits.images)
    assert codes.mean() == pytest.approx(0.1, abs=0.04)


def test_seeds_decide_the_training_and_leave_the_callers_generator_alone(digits):
    state = torch.get_rng_state()
    a, b, c = (
        fit("cae", digits.images, steps=5, random_state=seed).transform(digits.images)
        for seed in (0, 0, 1)
    )
    assert np.array_equal(a, b) and not np.array_equal(a, c)
    assert torch.equal(state, torch.get_rng_state())


def test_the_steadiest_direction_is_fishers():
    rng = np.random.default_rng(0)
    shifts = rng.normal(size=(20_000, 3)) @ [[3, 2, 0], [0, 0.5, 0], [1, 0, 1]]
    sides = rng.integers(0, 2, 20_000)
    codes = shifts + np.outer(sides, [0, 4, 0])
    basis = clusterbench.principal_components(codes, 3)
    ours = basis.axes @ steady_directions(basis.variances, shifts @ basis.axes, 20_000, 1)[:, 0]
    theirs = LinearDiscriminantAnalysis().fit(codes, sides).coef_[0]
    assert abs(ours @ theirs) > 0.999 * np.linalg.norm(ours) * np.linalg.norm(theirs)


def test_whitening_by_warps_helps_kmeans(digits):
    plain, whitened = (
        kmeans_accuracy(
            fit("aae", digits.images, steps=30, whitening_rank=rank).transform(digits.images),
            digits.labels,
        )
        for rank in (None, 9)
    )
    assert whitened > plain + 0.05


def test_the_sae_ignores_the_units_of_a_tables_columns():
    rng, labels = np.random.default_rng(0), np.arange(150) % 3
    table = np.column_stack([np.eye(3)[labels] + rng.normal(0, 0.1, (150, 3)), rng.random(150)])
    table = np.column_stack([table * [1e-9, 1e-3, 1, 1e12], np.full(150, 7)]).astype("f4")
    scaled, unscaled = (
        kmeans_accuracy(fit("sae", table, steps=30, scale_columns=scale).transform(table), labels)
        for scale in (True, False)
    )
    assert scaled > 0.95 and unscaled < 0.5


def test_the_bae_learns_to_part_rings_by_following_neighbours():
    points, rings = make_circles(400, noise=0.03, factor=0.4, random_state=0)
    codes = [points.astype("f4")]
    targets = neighborhood_means(codes[0], 20_000)
    assert kmeans_accuracy(targets, rings) == 1

    def score(**settings):
        bae = BAE(branches="raw", noise=0, batch_size=32, random_state=0, **settings).fit(codes)
        return kmeans_accuracy(cloudpickle.loads(cloudpickle.dumps(bae)).transform(codes), rings)

    assert score(steps=80, hops=200_000) > 0.95
    assert score(steps=1, learning_rate=1e-12) < 0.7


def test_the_baes_weights_do_not_depend_on_spelling():
    images = blob_images(12)[0]
    a, b = (
        make_encoder(f"bae[steps=2,branches=(raw,{aae}[steps=2])]", random_state=0).fit_transform(
            images
        )
        for aae in ("aae", "clusterbench_plugins.encoders.aae:AAE")
    )
    assert np.array_equal(a, b)


@pytest.mark.parametrize(("weights", "ratio"), [(None, 1), ((1, 3), 3)])
def test_the_baes_branches_count_by_weight_and_not_by_unit(weights, ratio):
    rng = np.random.default_rng(0)
    codes = [rng.normal(5, 100, (40, 3)).astype("f4"), rng.normal(0, 0.1, (40, 9)).astype("f4")]
    joined = BAE(weights=weights, steps=1).fit(codes)._join(codes)
    assert np.linalg.norm(joined[:, 3:]) / np.linalg.norm(joined[:, :3]) == pytest.approx(
        ratio, 1e-3
    )
