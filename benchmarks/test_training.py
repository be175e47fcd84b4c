import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

import clusterbench
from clusterbench.scores.metrics import score
from clusterbench_plugins.encoders.aae import AAE
from clusterbench_plugins.encoders.cae import CAE
from clusterbench_plugins.encoders.sae import SAE
from clusterbench_plugins.encoders.single_ae import SingleAE
from clusterbench_plugins.neural.device import pick_dtype

CUDA = pytest.param(
    "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
)


def plain_cae_epoch(images, device):
    def conv(a, b):
        return nn.Conv2d(a, b, 3, padding=1)

    torch.manual_seed(0)
    down = [conv(1, 16), nn.ReLU(), nn.MaxPool2d(2), conv(16, 2), nn.ReLU(), nn.MaxPool2d(2)]
    up = [
        conv(2, 2),
        nn.ReLU(),
        nn.Upsample(scale_factor=2),
        conv(2, 16),
        nn.ReLU(),
        nn.Upsample(scale_factor=2),
    ]
    network = nn.Sequential(*down, *up, conv(16, 1)).to(device)
    optimizer, losses = torch.optim.Adam(network.parameters(), 1e-2), []
    data = torch.utils.data.TensorDataset(torch.tensor(images).permute(0, 3, 1, 2) / 255)
    for (x,) in torch.utils.data.DataLoader(data, batch_size=256, shuffle=True):
        x = x.to(device)
        loss = F.binary_cross_entropy_with_logits(network(x), x)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return np.mean(losses)


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_cae_epoch(race, load, device):
    images = load("mnist").images[:60_000]
    plain = {"code_noise": 0, "contrast_weight": 0, "whitening_rank": None}
    cae = CAE(epochs=1, batch_size=256, device=device, random_state=0, **plain)
    (ours,) = race.ours(lambda: cae.fit(images)).loss_curve_
    seconds, theirs = race.peer(lambda: plain_cae_epoch(images, device))
    quality = f"mean loss {ours:.3f} against {theirs:.3f}"
    race.record(f"CAE, one MNIST epoch, {device}", "plain PyTorch", seconds, 4, quality)
    assert ours < 1.15 * theirs


@pytest.mark.parametrize("precision", ["float32", "auto"])
@pytest.mark.parametrize("name", ["aae", "sae", "single-ae"])
def test_dense_networks_against_the_matrix_product_rate(race, load, name, precision):
    """The peer is the time that the epoch's products alone would take at the machine's best rate."""
    settings = {"precision": precision, "device": "cpu", "random_state": 0}
    if name != "sae":
        settings["whitening_rank"] = None
    if name == "single-ae":
        images, epochs = load("caltech10").images, 6
        model = SingleAE(view="sobel", pretrain_epochs=0, epochs=epochs, **settings)
    else:
        images, epochs = load("mnist").images[:60_000], 1
        model = {"aae": AAE, "sae": SAE}[name](epochs=epochs, **settings)
    race.ours(lambda: model.fit(images), rounds=2)
    weights = [p.numel() for p in model.network_.parameters() if p.ndim == 2]
    samples = epochs * (len(images) // model.batch_size) * model.batch_size
    operations = samples * (6 * sum(weights) - 2 * weights[0])  # the input needs no gradient
    dtype = pick_dtype(precision, torch.device("cpu"))
    square = torch.randn(2048, 2048).to(dtype)
    rate = 2 * 2048**3 / race.peer(lambda: F.linear(square, square))[0]
    kind = str(dtype).removeprefix("torch.")
    race.record(f"`{name}` training, {kind}", f"{rate / 1e9:.0f} GFLOPS", operations / rate, 0.8)
    assert np.isfinite(model.loss_curve_).all()


def test_dec(race, load):
    deep = pytest.importorskip("clustpy.deep", reason="see `make bench-clustpy`")
    data = load("mnist")
    points, true = clusterbench.flatten(data.images[data.is_test]), data.labels[data.is_test]
    dec = clusterbench.make_clusterer("dec", n_clusters=10, random_state=7)
    ours = score(true, race.ours(lambda: dec.fit_predict(points), rounds=1))["acc"]
    seconds, labels = race.peer(lambda: deep.DEC(10, random_state=7).fit_predict(points))
    theirs = score(true, labels)["acc"]
    race.record(
        "`dec`, 10,000 MNIST images", "ClustPy", seconds, 4, f"ACC {ours:.3f} against {theirs:.3f}"
    )
    assert ours >= theirs
