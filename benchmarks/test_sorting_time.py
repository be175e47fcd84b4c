"""`clusterbench cluster` on a folder of photos, from start to end, with nothing cached but weights.

CLUSTERBENCH_PHOTOS names a folder with a subfolder of .jpg files for each class.
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import clusterbench
from clusterbench.scores.metrics import score

SCRIPT = Path(__file__).with_name("usual_script.py")
LARGE_COUNT, LARGE_SIZE = 120, (4000, 3000)


@pytest.fixture(scope="module")
def photos():
    if not os.environ.get("CLUSTERBENCH_PHOTOS"):
        pytest.skip("set CLUSTERBENCH_PHOTOS to a folder of about 1,000 photos, by class")
    clusterbench.make_encoder("pretrained")  # downloads the weights
    return Path(os.environ["CLUSTERBENCH_PHOTOS"])


def python(*arguments):
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def sort(folder, out):
    python("-m", "clusterbench", "cluster", folder, "--out", out, "--cache-dir", f"{out}-cache")


def accuracy(assignments):
    table = pd.read_csv(assignments)
    classes = pd.factorize(table.path.map(lambda path: Path(path).parent.name))[0]
    return score(classes, pd.factorize(table.cluster)[0])["acc"]


def test_sorting_photos(race, photos, tmp_path):
    pytest.importorskip("umap", reason="needs the peers extra")
    race.ours(lambda: sort(photos, tmp_path / "ours"), rounds=1)
    seconds, _ = race.peer(lambda: python(SCRIPT, photos, tmp_path / "theirs.csv"))
    ours, theirs = accuracy(tmp_path / "ours/assignments.csv"), accuracy(tmp_path / "theirs.csv")
    race.record(
        f"`cluster`, {len(list(photos.glob('*/*.jpg'))):,} photos",
        "DINOv2-small, UMAP, HDBSCAN",
        seconds,
        3,
        f"ACC {ours:.3f} against {theirs:.3f}",
    )
    assert ours >= theirs


@pytest.fixture
def small_and_large(photos, cache):
    """The same photos as they are, and enlarged with grain to the size of a phone's files."""
    small, large = (cache.mkdir(f"{photos.name}-{name}") for name in ("small", "large"))
    paths = sorted(photos.glob("*/*.jpg"))
    grain = np.random.default_rng(0).integers(0, 16, (*LARGE_SIZE[::-1], 1), np.uint8)
    for number, path in enumerate(paths[:: max(1, len(paths) // LARGE_COUNT)][:LARGE_COUNT]):
        if not (copy := small / f"{number}.jpg").exists():
            enlarged = Image.open(path).convert("RGB").resize(LARGE_SIZE, Image.Resampling.BILINEAR)
            pixels = np.minimum(np.asarray(enlarged), 240) + grain
            Image.fromarray(pixels).save(large / copy.name, quality=90)
            copy.write_bytes(path.read_bytes())
    return small, large


def test_sorting_12_megapixel_photos(race, small_and_large, tmp_path):
    small, large = small_and_large
    race.ours(lambda: sort(large, tmp_path / "large"), rounds=1)
    seconds, _ = race.peer(lambda: sort(small, tmp_path / "small"))
    sizes = [path.stat().st_size for path in large.iterdir()]
    race.record(
        f"`cluster`, {len(sizes)} photos of 12 megapixels and {np.mean(sizes) / 1e6:.1f} MB",
        "The same at their own size",
        seconds,
        1,
    )


@pytest.mark.parametrize("device", ["cpu", "cuda", "mps"])
def test_the_exact_embedding(race, load, device):
    transformers = pytest.importorskip("transformers", reason="needs the pretrained extra")
    if device != "cpu" and not getattr(torch, device).is_available():
        pytest.skip(f"needs {device}")
    images = load("caltech10[size=256]").images[:: 14 if device == "cpu" else 1]
    encoder = clusterbench.make_encoder("pretrained", device=device).fit(images[:1])
    ours = race.ours(lambda: encoder.transform(images), rounds=2)
    processor = transformers.AutoImageProcessor.from_pretrained("facebook/dinov2-small")
    model = transformers.AutoModel.from_pretrained("facebook/dinov2-small").to(device)

    @torch.inference_mode()
    def plain():
        batches = processor(list(images), return_tensors="pt").pixel_values.split(16)
        return torch.cat([model(batch.to(device)).pooler_output for batch in batches]).cpu()

    seconds, theirs = race.peer(plain)
    cosine = torch.cosine_similarity(torch.tensor(ours), theirs).min()
    work = f"`pretrained`, {len(images)} images, {device}"
    race.record(work, "float32 transformers", seconds, 1, f"cosine over {cosine:.3f}")
    assert cosine > 0.99
