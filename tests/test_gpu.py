import numpy as np
import pytest
import torch
from helpers import accuracy, blob_images

import clusterbench
from clusterbench import make_clusterer, make_encoder

GPUS = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
devices = pytest.mark.parametrize(
    "device",
    [
        pytest.param(name, marks=pytest.mark.skipif(not here, reason=f"needs {name}"))
        for name, here in GPUS.items()
    ],
)


AUTOENCODERS = ["cae", "aae", "sae", "vae", "dae", "sparse-ae"]


@devices
@pytest.mark.parametrize(
    ("name", "budget"),
    [
        *((name, "quick") for name in [*AUTOENCODERS, "contrastive", "patch-contrastive"]),
        *((name, "paper") for name in AUTOENCODERS),
    ],
)
@pytest.mark.parametrize("channels", [1, 3])
def test_training_on_a_gpu_repeats_and_matches_the_cpus_loss(device, name, budget, channels):
    images = clusterbench.load_dataset("digits").images.repeat(channels, axis=3)
    first, again, cpu = (
        make_encoder(name, budget, epochs=10, device=where, random_state=0).fit(images)
        for where in (device, device, "cpu")
    )
    assert first.loss_curve_[-1] == pytest.approx(cpu.loss_curve_[-1], rel=0.15)
    np.testing.assert_allclose(first.transform(images), again.transform(images), atol=1e-4)


@devices
@pytest.mark.parametrize("name", ["fast-kmeans", "dec[steps=30]", "idec[steps=30]", "linear-head"])
def test_clustering_on_a_gpu(device, name):
    images, labels = blob_images(30_000)
    model = make_clusterer(name, n_clusters=3, device=device, random_state=0)
    assert accuracy(labels, model.fit_predict(clusterbench.flatten(images))) == 1


@devices
def test_a_run_on_a_gpu_scores_as_on_the_cpu(device, tmp_path):
    methods = ["bae/kmeans", "multi-ae/kmeans", "self-label[rounds=2]/adaptive", "iic"]
    gpu, cpu = (
        clusterbench.run(
            methods=methods, seeds=3, budget="quick", device=where, out=tmp_path / where
        ).frame
        for where in (device, "cpu")
    )
    assert (gpu.status == "ok").all()
    ours, theirs = (runs.groupby("method").acc.mean() for runs in (gpu, cpu))
    assert (ours > theirs - 0.1).all(), (ours, theirs)


def test_faiss_on_a_gpu():
    if not pytest.importorskip("faiss").get_num_gpus():
        pytest.skip("needs FAISS with a GPU")
    images, labels = blob_images()
    model = make_clusterer("faiss", n_clusters=3).fit(clusterbench.flatten(images))
    assert model.device_ == "gpu" and accuracy(labels, model.labels_) == 1


@devices
@pytest.mark.parametrize(("precision", "cosine"), [("float32", 0.9999), ("auto", 0.99)])
@pytest.mark.parametrize("name", ["Dinov2Model", "SiglipModel", "ResNetForImageClassification"])
def test_pretrained_on_a_gpu(device, name, precision, cosine, tmp_path):
    from test_pretrained import SMALL, save

    expected = save(tmp_path, name)(SMALL).numpy()
    encoder = make_encoder("pretrained", model=str(tmp_path), device=device, precision=precision)
    assert (encoder.fit_transform(SMALL) * expected).sum(axis=1).min() > cosine
