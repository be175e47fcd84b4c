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


@devices
@pytest.mark.parametrize("name", ["cae", "aae", "sae", "vae", "contrastive", "patch-contrastive"])
def test_training_on_a_gpu_repeats_and_matches_the_cpus_loss(device, name):
    images = clusterbench.load_dataset("digits").images
    first, again, cpu = (
        make_encoder(name, "quick", epochs=10, device=where, random_state=0).fit(images)
        for where in (device, device, "cpu")
    )
    assert first.loss_curve_[-1] == pytest.approx(cpu.loss_curve_[-1], rel=0.15)
    np.testing.assert_allclose(first.transform(images), again.transform(images), atol=1e-4)


@devices
@pytest.mark.parametrize("name", ["fast-kmeans", "dec[steps=30]", "linear-head"])
def test_clustering_on_a_gpu(device, name):
    images, labels = blob_images(30_000)
    model = make_clusterer(name, n_clusters=3, device=device, random_state=0)
    assert accuracy(labels, model.fit_predict(clusterbench.flatten(images))) == 1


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
