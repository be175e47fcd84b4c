import numpy as np
import pytest
import torch
from helpers import accuracy, blob_images
from scipy import ndimage
from skimage.feature import hog
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from torch.nn import functional as F

import clusterbench
from clusterbench import make_encoder
from clusterbench_plugins.encoders.cae import ConvNetwork
from clusterbench_plugins.neural import noise, views


@pytest.fixture(scope="module")
def digits():
    return clusterbench.load_dataset("digits", limit=600)


def kmeans_accuracy(features, labels):
    return accuracy(labels, KMeans(10, n_init=10, random_state=0).fit_predict(features))


def widths(layers):
    linear = [layer for layer in layers if isinstance(layer, torch.nn.Linear)]
    return [linear[0].in_features, *(layer.out_features for layer in linear)]


def test_the_cae_has_table_1s_parameter_counts():
    images = blob_images(4, (28, 28, 1))[0]
    cae = make_encoder("cae[steps=1]").fit(images)
    counts = [sum(p.numel() for p in layer.parameters()) for layer in cae.network_.layers]
    assert counts == [160, 290, 38, 304, 145]
    assert cae.transform(images).shape == (4, 98)


@pytest.mark.parametrize("shape", [(1, 28, 28), (3, 13, 22)])
def test_the_cae_computes_what_torchs_own_layers_do(shape):
    torch.manual_seed(0)
    network, x = ConvNetwork(shape[0], 16, 2).double().eval(), torch.rand(5, *shape).double()
    x[:, :, :6] = 0.5  # flat regions make pooling choose between equals
    plain = x
    for layer in network.layers[:2]:
        plain = F.max_pool2d(layer(plain).relu(), 2, ceil_mode=True)
    for layer in network.layers[2:4]:
        plain = F.interpolate(layer(plain).relu(), scale_factor=2)
    plain = network.layers[4](plain)[..., : shape[1], : shape[2]].float()
    last = x.permute(1, 2, 3, 0)
    ours = network.decode(network.encode(last), last).permute(3, 0, 1, 2)
    torch.testing.assert_close(ours, plain)
    gradients = (
        torch.autograd.grad((y - x).square().sum(), network.parameters()) for y in (ours, plain)
    )
    torch.testing.assert_close(*gradients, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_the_caes_two_filters_stay_alive(digits, seed):
    cae = make_encoder("cae", epochs=15, whitening_rank=None, random_state=seed)
    assert cae.fit_transform(digits.images).reshape(600, 2, -1).std(axis=0).max(axis=1).min() > 0


def test_the_dense_networks_have_the_papers_widths():
    images = blob_images(12, (28, 28, 1))[0]
    bae = make_encoder("bae[steps=1,branches=(cae[steps=1],aae[steps=1])]").fit(images)
    _, aae, sae = (step.network_ for step in bae.steps_.values())
    assert widths(aae.encoder) == widths(aae.decoder)[::-1] == [784, 512, 512, 100]
    assert widths(sae.encoder)[1:] == [1000, 500, 50, 10]
    second = make_encoder("sae[steps=1,model=2]").fit(images).network_
    assert widths(second.encoder) == [784, 1000, 1000, 500, 500, 100, 10]


@pytest.mark.parametrize(
    "name",
    [
        "cae",
        "aae",
        "sae",
        "vae",
        "dae",
        "sparse-ae",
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


def test_the_aaes_codes_move_toward_the_prior(digits):
    def distance_from_prior(**params):
        encoder = make_encoder("aae", batch_size=64, code_noise=0, random_state=0, **params)
        codes = encoder.fit(digits.images).transform(digits.images)
        return np.abs(codes.mean(axis=0)).mean() + np.abs(np.log(codes.std(axis=0))).mean()

    trained = distance_from_prior(steps=500)
    assert trained < distance_from_prior(steps=1) / 2
    assert trained < distance_from_prior(steps=500, adversarial_weight=0)


def test_sparse_codes_are_sparse(digits):
    codes = (
        make_encoder("sparse-ae", steps=300, random_state=0)
        .fit(digits.images)
        .transform(digits.images)
    )
    assert codes.mean() == pytest.approx(0.1, abs=0.04)


def test_seeds_decide_the_training_and_leave_the_callers_generator_alone(digits):
    state = torch.get_rng_state()
    a, b, c = (
        make_encoder("cae[steps=5]", random_state=s).fit(digits.images).transform(digits.images)
        for s in (0, 0, 1)
    )
    assert np.array_equal(a, b) and not np.array_equal(a, c)
    assert torch.equal(state, torch.get_rng_state())


def test_budgets_fill_in_only_what_is_unset():
    paper = make_encoder("cae[batch_size=100]", "paper").schedule(60_000)
    assert (paper.steps, paper.optimizer) == (50 * 600, "sgd")
    assert make_encoder("aae", "paper").schedule(60_000).steps == 3000
    quick, standard = (make_encoder("sae", b).schedule(500).steps for b in ("quick", "standard"))
    assert standard == 4 * quick >= 200


def test_single_ae_pretrains_each_layer_and_then_all():
    images = blob_images(12, (20, 20, 3))[0]
    encoder = make_encoder("single-ae[view=sobel,pretrain_epochs=3,epochs=4]", random_state=0).fit(
        images
    )
    (network,) = (step for step in encoder.steps_.values())
    assert widths(network.network_.encoder) == [4096, 2048, 1024, 512, 256]
    losses = network.loss_curve_
    assert len(losses) == 4 * 3 + 4 and losses[2] < losses[0] and losses[-1] < losses[-4]


def test_combinations_of_views_share_their_networks(cli):
    encoders = "multi-ae[views=color+sobel|color+gray|color+gray+sobel],single-ae[view=sobel]"
    steps = cli(
        "run", "--datasets", "blobs.npz", "--encoders", encoders, "--seeds", 1, "--dry-run"
    ).stdout
    networks = [line for line in steps.splitlines() if " single-ae" in line and "/" not in line]
    assert len(networks) == 6 and sum("code_size=171" in line for line in networks) == 3


def test_the_sobel_view_against_scipy():
    images = blob_images(2, (64, 64, 1))[0]
    grey = images[1, ..., 0].astype(float)
    edges = np.hypot(ndimage.sobel(grey, 0), ndimage.sobel(grey, 1)) / (255 * 20**0.5)
    expected = 255 * ndimage.gaussian_filter(edges**0.5, 1.5)
    np.testing.assert_allclose(views.make_view(images, "sobel")[1, ..., 0], expected, atol=0.51)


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


@pytest.mark.parametrize("family", ["Dinov2", "ViT", "ResNet"])
def test_pretrained_models_from_a_folder(tmp_path, family):
    transformers = pytest.importorskip("transformers", reason="needs the pretrained extra")
    small = {
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "image_size": 32,
        "patch_size": 8,
    }
    if family == "ResNet":
        small = {"embedding_size": 8, "hidden_sizes": [16], "depths": [1]}
    model = getattr(transformers, f"{family}Model")(
        getattr(transformers, f"{family}Config")(**small)
    ).eval()
    model.save_pretrained(tmp_path)
    images = blob_images(5, (32, 32, 3))[0]
    pixels = torch.tensor((images / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).permute(
        0, 3, 1, 2
    )
    output = model(pixels.float())
    expected = (
        output.last_hidden_state[:, 0] if family == "ViT" else output.pooler_output.flatten(1)
    )

    encoder = make_encoder("pretrained", model=str(tmp_path), size=32, precision="float32")
    np.testing.assert_allclose(
        encoder.fit_transform(images), F.normalize(expected).detach(), atol=1e-4
    )
    assert "sha256" in encoder.node.description.outside_data
    (tmp_path / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    with pytest.raises(clusterbench.InputError, match="no safetensors"):
        make_encoder("pretrained", model=str(tmp_path))
