"""Choosing a device, with fakes for the GPUs. test_gpu.py needs real ones."""

import pytest
import torch
from helpers import accuracy, blob_images

from clusterbench import InputError, flatten, make_clusterer, make_encoder
from clusterbench_plugins.neural.device import pick_device, pick_dtype


@pytest.fixture
def gpu(monkeypatch):
    """Makes torch report a GPU, whose first computation raises `fault` or succeeds."""
    real = torch.ones

    def install(kind, fault=None):
        def ones(*shape, device=None, **options):
            if device == kind and fault:
                raise RuntimeError(fault)
            return real(*shape, **options)

        monkeypatch.setattr(torch, "ones", ones)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: kind == "cuda")
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: kind == "mps")

    return install


@pytest.mark.parametrize(("kind", "other"), [("cuda", "mps"), ("mps", "cuda")])
def test_a_gpu_is_used_only_if_it_computes(gpu, kind, other):
    gpu(kind)
    assert [pick_device(name).type for name in ("auto", kind, "cpu")] == [kind, kind, "cpu"]
    with pytest.raises(InputError, match="finds no such GPU"):
        pick_device(other)

    gpu(kind, "no kernel image is available\nFor debugging...")
    with pytest.warns(UserWarning, match="Using the CPU.*no kernel image is available$"):
        assert pick_device("auto").type == "cpu"
    with pytest.raises(InputError, match=f"--device {kind}: .*no kernel image"):
        pick_device(kind)


@pytest.mark.parametrize("name", ["cae", "aae"])
def test_bfloat16_on_mps_is_refused_before_any_work(gpu, name):
    gpu("mps")
    assert pick_dtype("auto", pick_device("auto")) == torch.float32
    with pytest.raises(InputError, match="bfloat16 is not supported on MPS"):
        make_encoder(name, precision="bfloat16")


@pytest.mark.parametrize(("cap", "dtype"), [("AVX512", torch.bfloat16), ("AVX2", torch.float32)])
def test_a_processor_capped_at_avx2_computes_in_float32(monkeypatch, cap, dtype):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: cap)
    assert pick_dtype("auto", torch.device("cpu")) == dtype


def test_faiss_takes_one_gpu_of_four(monkeypatch):
    faiss, counts = pytest.importorskip("faiss"), []
    for module in (faiss, faiss.extra_wrappers):
        monkeypatch.setattr(module, "get_num_gpus", lambda: 4)
    monkeypatch.setattr(
        faiss, "index_cpu_to_all_gpus", lambda index, ngpu: counts.append(ngpu) or index
    )
    images, labels = blob_images()
    model = make_clusterer("faiss", n_clusters=3, random_state=0).fit(flatten(images))
    assert counts == [1] and model.device_ == "gpu" and accuracy(labels, model.labels_) == 1
