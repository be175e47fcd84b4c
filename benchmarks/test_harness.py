import subprocess
import sys
import tempfile
import time

import numpy as np
import pandas as pd
import pytest
from commands import COMMAND, peak_megabytes
from PIL import Image

import clusterbench

TRIVIAL = ("run", "--clusterers", "trivial:FirstColumn", "--encoders")


@pytest.mark.parametrize("count", [2000, 20_000])
def test_overhead_of_a_run(race, tmp_path, count):
    command = (*TRIVIAL, "trivial:Noise[variant=0|1|2|3]", "--seeds", count // 4, "--out", tmp_path)
    peak = race.ours(lambda: peak_megabytes(*command), rounds=1)
    quality = f"{1000 * race.seconds / count:.1f} ms a run, {peak:.0f} MB"
    race.record(f"{count:,} trivial runs", "20 ms a run", 0.02 * count, 1, quality)
    assert (pd.read_csv(tmp_path / "runs.csv").status == "ok").sum() == count


def test_memory_does_not_grow_with_finished_features(race, tmp_path):
    command = (*TRIVIAL, "trivial:Noise[width=2000]", "--seeds")  # 14 MB a run
    seconds, few = race.peer(
        lambda: peak_megabytes(*command, 12, "--out", tempfile.mkdtemp(dir=tmp_path))
    )
    many = race.ours(lambda: peak_megabytes(*command, 120, "--out", tmp_path / "many"), rounds=1)
    race.record(
        "120 runs with 14 MB of features",
        "10 times 12 runs",
        10 * seconds,
        1,
        f"{many:.0f} MB against {few:.0f} MB",
    )
    assert many < few + 100


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    out = tmp_path_factory.mktemp("finished")
    peak_megabytes("run", "--budget", "quick", "--out", out)
    return out


@pytest.mark.parametrize(
    ("command", "target"),
    [("--help", 4), ("list", 4), ("report {}", 1), ("run --budget quick --out {}", 1)],
)
def test_start_up(race, finished, command, target):
    def call(*words):
        subprocess.run(words, check=True, capture_output=True)

    race.ours(lambda: call(COMMAND, *command.format(finished).split()), rounds=5)
    seconds, _ = race.peer(lambda: call(sys.executable, "-c", "import torch"))
    work = "a finished `run` again" if command.startswith("run") else f"`{command.split()[0]}`"
    race.record(work, "`import torch`", seconds, target)


def test_sharing_branches(race, load, tmp_path):
    def run(encoders):
        options = (
            "--datasets",
            "mnist",
            "--seeds",
            2,
            "--budget",
            "quick",
            "--out",
            tmp_path / encoders,
        )
        return peak_megabytes("run", "--encoders", encoders, *options)

    peak = race.ours(lambda: run("bae,cae,aae"), rounds=1)
    race.record(
        "`bae,cae,aae`", "`bae` alone", race.peer(lambda: run("bae"))[0], 1 / 1.1, f"{peak:.0f} MB"
    )
    together, alone = (pd.read_csv(tmp_path / name / "runs.csv") for name in ("bae,cae,aae", "bae"))
    assert together.acc[:2].tolist() == alone.acc.tolist()


def write_files(folder, images, count):
    """Past the images' own number, they come again shifted and mirrored, so that none is a copy."""
    for index in range(count):
        turn, image = divmod(index, len(images))
        if not index % 1000:
            (folder / str(index // 1000)).mkdir(parents=True)
        pixels = np.roll(
            images[image][:, :: -1 if turn % 2 else 1], (turn // 2 % 3, turn // 6), (0, 1)
        )
        Image.fromarray(pixels).save(folder / str(index // 1000) / f"{index}.jpg")


def test_sorting_100000_files(race, load, tmp_path):
    write_files(tmp_path / "photos", load("cifar10").images, 100_000)
    command = (
        "cluster",
        tmp_path / "photos",
        "--n-clusters",
        10,
        "--recipe",
        "scratch",
        "--out",
        tmp_path / "out",
    )
    peak = race.ours(lambda: peak_megabytes(*command), rounds=1)
    race.record("`cluster`, 100,000 files of 32 px, scratch", "5 minutes", 300, 1, f"{peak:.0f} MB")
    assert len(pd.read_csv(tmp_path / "out/assignments.csv")) == 100_000 and peak < 2000


def test_one_file_added_to_50000(race, load, tmp_path):
    images = load("cifar10").images
    write_files(tmp_path / "photos", images, 50_000)
    command = (
        "run",
        "--datasets",
        f"{tmp_path / 'photos'}[labels=false]",
        "--n-clusters",
        10,
        "--seeds",
        1,
    )
    command += (
        "--methods",
        "scatter/fast-kmeans",
        "--out",
        tmp_path / "out",
    )
    first, _ = race.peer(lambda: peak_megabytes(*command))
    Image.fromarray(images[-1]).save(tmp_path / "photos/new.jpg")
    race.ours(lambda: peak_megabytes(*command), rounds=1)
    race.record("One file added to 50,000", "The first pass", first, 10)
    assert pd.read_csv(tmp_path / "out/runs.csv").n_images.item() == 50_001


def test_sorting_a_million_files(race, load, tmp_path):
    write_files(tmp_path / "photos", load("mnist[size=12]").images[..., 0], 1_000_000)
    method = ("--encoder", "raw", "--clusterer", "fast-kmeans", "--n-clusters", 10)
    command = ("cluster", tmp_path / "photos", *method, "--out", tmp_path / "out")
    peak = race.ours(lambda: peak_megabytes(*command), rounds=1)
    race.record("`cluster`, a million files of 12 px, raw", "10 minutes", 600, 1, f"{peak:.0f} MB")
    assert len(pd.read_csv(tmp_path / "out/assignments.csv")) == 1_000_000 and peak < 4000


def test_two_dask_workers_share_one_data_set(race, load, tmp_path):
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    data = load("cifar10[first=600]")

    def encode(workers):
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with (
            distributed.LocalCluster(n_workers=workers, **options) as cluster,
            distributed.Client(cluster) as client,
        ):
            started = time.perf_counter()
            results = clusterbench.run(
                datasets=[(data.images, data.labels)],
                methods="pretrained/kmeans",
                seeds=1,
                out=tmp_path / str(workers),
                scheduler=client,
            )
            return time.perf_counter() - started, results.features(results.runs[0])

    alone, features = encode(1)
    race.seconds, shared = race.ours(lambda: encode(2), rounds=1)
    race.record("`pretrained`, 600 images, two Dask workers", "One worker", alone, 1.7)
    assert np.array_equal(features, shared)
