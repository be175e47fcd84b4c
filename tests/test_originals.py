"""The papers' networks, and the `paper` budget, against plain PyTorch."""

import numpy as np
import pytest
import torch
from helpers import blob_images
from scipy import ndimage
from torch import nn
from torch.nn import functional as F

from clusterbench import make_encoder
from clusterbench_plugins.encoders import single_ae
from clusterbench_plugins.encoders.cae import ConvNetwork
from clusterbench_plugins.neural import views


def linear_layers(network):
    return [layer for layer in network if isinstance(layer, nn.Linear)]


def widths(network):
    layers = linear_layers(network)
    return [layers[0].in_features, *(layer.out_features for layer in layers)]


def last_step(encoder):
    return list(getattr(encoder, "steps_", {"": encoder}).values())[-1]


def plain_cae(layers, x):
    code = x
    for layer in layers[:2]:
        code = F.max_pool2d(layer(code).relu(), 2, ceil_mode=True)
    logits = code
    for layer in layers[2:4]:
        logits = F.interpolate(layer(logits).relu(), scale_factor=2)
    return code, layers[4](logits)[..., : x.shape[2], : x.shape[3]]


def plain_dense(network, activation, x):
    for layer in linear_layers(network):
        output = layer(x.flatten(1))
        x = activation(output)
    return output


def cae_pass(network, x):
    code, logits = plain_cae(network.layers, x)
    return code, F.binary_cross_entropy_with_logits(logits, x)


def aae_pass(network, x):
    code = plain_dense(network.encoder, nn.LeakyReLU(0.2), x)
    logits = plain_dense(network.decoder, nn.LeakyReLU(0.2), code)
    return code, F.binary_cross_entropy_with_logits(logits, x.flatten(1))


def sae_pass(network, x):
    code = plain_dense(network.encoder, F.relu, x)
    return code, F.mse_loss(plain_dense(network.decoder, F.relu, code), x.flatten(1))


def single_ae_pass(network, x):
    code = plain_dense(network.encoder, F.sigmoid, x).sigmoid()
    return code, F.mse_loss(plain_dense(network.decoder, F.sigmoid, code).sigmoid(), x.flatten(1))


PLAIN = {
    "cae": cae_pass,
    "aae[adversarial_weight=0]": aae_pass,
    "sae": sae_pass,
    "bae[branches=(raw,raw)]": sae_pass,
    "single-ae[pretrain_epochs=0]": single_ae_pass,
}


@pytest.mark.filterwarnings("ignore:SGD left")
@pytest.mark.parametrize("spec", PLAIN)
def test_the_paper_budget_trains_as_plain_pytorch_does(spec, monkeypatch):
    monkeypatch.setattr(single_ae, "_HIDDEN_WIDTHS", [16, 12, 8])
    images = blob_images(16, (32, 32, 3) if "single" in spec else (12, 12, 1))[0]
    x = torch.tensor(images).permute(0, 3, 1, 2) / 255
    if "bae" in spec:
        centred = (x - x.mean(dim=0)).flatten(1)
        x = (centred / centred.square().sum(dim=1).mean().sqrt()).repeat(1, 2)
    ours = make_encoder(spec, "paper", steps=5, random_state=0).fit(images)
    start = make_encoder(spec, "paper", steps=1, learning_rate=1e-30, random_state=0).fit(images)
    network, rate = last_step(start).network_, last_step(ours).learning_rate
    optimizer = torch.optim.SGD(network.parameters(), rate, momentum=0.9)
    if "single" in spec:
        optimizer = torch.optim.Adam(network.parameters(), rate)
    losses = []
    for _ in range(5):
        optimizer.zero_grad()
        loss = PLAIN[spec](network, x)[1]
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    np.testing.assert_allclose(last_step(ours).loss_curve_, losses, rtol=1e-5)
    expected = PLAIN[spec](network, x)[0].flatten(1).detach()
    np.testing.assert_allclose(ours.transform(images), expected, atol=1e-5)


@pytest.mark.filterwarnings("ignore:SGD left")
def test_sgd_takes_smaller_steps_on_larger_images():
    images = blob_images(8, (56, 56, 1))[0]
    spec = "aae[adversarial_weight=0,steps=1,learning_rate={}]"
    start, ours = (
        make_encoder(spec.format(rate), "paper", random_state=0).fit(images).network_
        for rate in (1e-30, 0.3)
    )
    aae_pass(start, torch.tensor(images) / 255)[1].backward()
    before, after = (network.decoder[-1].bias for network in (start, ours))
    torch.testing.assert_close(after - before, -0.3 / 4 * before.grad, rtol=1e-2, atol=1e-8)


def test_an_aae_that_learnt_only_the_mean_image_says_so():
    dark_noise = np.random.default_rng(0).integers(0, 60, (32, 12, 12, 1), np.uint8)
    with pytest.warns(UserWarning, match="no better than the mean image"):
        aae = make_encoder("aae[steps=30]", "paper", random_state=0).fit(dark_noise)
    assert aae.loss_curve_[-1] < 0.6  # well below that of plain grey, log 2


def test_budgets_fill_in_only_what_is_unset():
    paper = make_encoder("cae[batch_size=100]", "paper").schedule(60_000)
    assert (paper.steps, paper.optimizer) == (50 * 600, "sgd")
    assert make_encoder("aae", "paper").schedule(60_000).steps == 3000
    quick, standard = (make_encoder("sae", b).schedule(500).steps for b in ("quick", "standard"))
    assert standard == 4 * quick >= 200


def test_the_cae_has_table_1s_parameter_counts():
    images = blob_images(4, (28, 28, 1))[0]
    cae = make_encoder("cae[steps=1]").fit(images)
    counts = [sum(p.numel() for p in layer.parameters()) for layer in cae.network_.layers]
    assert counts == [160, 290, 38, 304, 145]
    assert cae.transform(images).shape == (4, 98)


@pytest.mark.parametrize("shape", [(1, 28, 28), (3, 13, 22)])
def test_the_cae_computes_what_torchs_own_layers_do(shape):
    torch.manual_seed(0)
    network = ConvNetwork(shape[0], 16, 2, revive=False).double()
    x = torch.rand(5, *shape).double()
    x[:, :, :6] = 0.5  # flat regions make pooling choose between equals
    plain, last = plain_cae(network.layers, x)[1].float(), x.permute(1, 2, 3, 0)
    ours = network.decode(network.encode(last), last).permute(3, 0, 1, 2)
    torch.testing.assert_close(ours, plain)
    gradients = (
        torch.autograd.grad((y - x).square().sum(), network.parameters()) for y in (ours, plain)
    )
    torch.testing.assert_close(*gradients, rtol=1e-5, atol=1e-5)


@pytest.mark.filterwarnings("ignore:SGD left")
def test_the_dense_networks_have_the_papers_widths():
    images = blob_images(12, (28, 28, 1))[0]
    bae = make_encoder("bae[steps=1,branches=(cae[steps=1],aae[steps=1])]", "paper").fit(images)
    _, aae, sae = (step.network_ for step in bae.steps_.values())
    assert widths(aae.encoder) == widths(aae.decoder)[::-1] == [784, 512, 512, 100]
    assert widths(sae.encoder) == [198, 1000, 500, 50, 10]
    second = make_encoder("sae[steps=1,model=2]").fit(images).network_
    assert widths(second.encoder) == [784, 1000, 1000, 500, 500, 100, 10]


def test_single_ae_pretrains_each_layer_and_then_all():
    images = blob_images(12, (20, 20, 3))[0]
    spec = "single-ae[view=sobel,pretrain_epochs=2,epochs=1]"
    encoder = last_step(make_encoder(spec, "paper", random_state=0).fit(images))
    assert widths(encoder.network_.encoder) == [4096, 2048, 1024, 512, 256]
    *layers, _ = encoder.loss_curve_
    assert len(layers) == 4 * 2 and all(np.less(layers[1::2], layers[::2]))


def test_the_papers_multi_ae_only_joins_its_codes(monkeypatch):
    monkeypatch.setattr(single_ae, "_HIDDEN_WIDTHS", [16, 12, 8])
    images = blob_images(30, (32, 32, 3))[0]
    settings = {"code_size": 4, "epochs": 1, "pretrain_epochs": 0, "random_state": 0}
    joined, single = (
        make_encoder(spec, "paper", **settings).fit_transform(images)
        for spec in ("multi-ae[views=color+color]", "single-ae")
    )
    np.testing.assert_array_equal(joined, np.hstack([single, single]))


def test_combinations_of_views_share_their_networks(cli):
    encoders = "multi-ae[views=color+sobel|color+gray|color+gray+sobel],single-ae[view=sobel]"
    steps = cli(
        "run", "--datasets", "blobs.npz", "--encoders", encoders, "--seeds", 1, "--dry-run"
    ).stdout
    networks = [line for line in steps.splitlines() if " single-ae" in line and "/" not in line]
    assert len(networks) == 6 and sum("code_size=171" in line for line in networks) == 3


@pytest.mark.parametrize("enhance", [True, False])
def test_the_sobel_view_against_scipy(enhance):
    images = blob_images(2, (64, 64, 1))[0]
    grey = images[1, ..., 0].astype(float)
    edges = np.hypot(ndimage.sobel(grey, 0), ndimage.sobel(grey, 1)) / (255 * 20**0.5)
    expected = 255 * (ndimage.gaussian_filter(edges**0.5, 1.5) if enhance else edges)
    found = views.make_view(images, "sobel", enhance)[1, ..., 0]
    np.testing.assert_allclose(found, expected, atol=0.51)
