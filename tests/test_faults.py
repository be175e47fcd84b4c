import json
import os
import random
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from helpers import blob_images, calls, run, runs, wait_until

import clusterbench

TOY = ("run", "--datasets", "blobs.npz", "--clusterers", "toys:Nearest")
SCORES = ["encoder", "seed", "status", "acc", "nmi", "ari"]


def start(*arguments, **options):
    command = [sys.executable, "-m", "clusterbench", *map(str, arguments)]
    return subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options
    )


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_each_fault_spoils_only_its_own_runs_and_is_retried(cli):
    causes = {
        "raise": "RuntimeError: half finished",
        "nan": "NaN",
        "shape": "shape (59, 64)",
        "segfault": "SIGSEGV",
        "oom": "out of memory",
        "exit": "status 3",
        "hang": "timed out after 2 s",
    }
    encoders = f"toys:Faulty[fault={'|'.join(causes)}],toys:Faulty+pca,toys:Noisy"
    command = (*TOY, "--encoders", encoders, "--seeds", 2, "--timeout", 2, "--jobs", 2)
    report = cli(*command, status=1).stdout
    records = {r.encoder: r for r in clusterbench.load_results("results").runs}
    for fault, cause in causes.items():
        record = records[f"toys:Faulty[fault={fault}]"]
        assert record.status == ("timeout" if fault == "hang" else "failed")
        assert cause in record.error and cause in report and not record.scores
        assert "toys.py" in record.traceback or fault not in ("raise", "segfault", "hang")
    assert records["toys:Faulty+pca"].status == "failed"
    assert runs().query("status == 'ok'").encoder.tolist() == ["toys:Noisy"] * 2
    assert all(is_gone(int(pid)) for line in calls() if "hang" in line for pid in line.split()[1:])

    Path("mended").touch()
    cli(*command)
    assert (runs().status == "ok").all() and len(runs()) == 18


def test_a_data_set_that_fails_to_load_spoils_only_its_own_runs(cli):
    command = (*TOY, "--datasets", "toys:BrokenData,blobs.npz", "--encoders", "raw", "--seeds", 1)
    assert "no such table" in cli(*command, status=1).stdout
    assert runs().status.tolist() == ["failed", "ok"]
    Path("mended").touch()
    cli(*command)
    assert runs().status.tolist() == ["ok", "ok"]


def test_warnings_flags_and_skips_reach_the_report(cli):
    clusterers = "toys:Scribbler,toys:Nearest,toys:Huge,spectral"
    done = cli(
        *TOY,
        "--encoders",
        "toys:Faulty[fault=warn|dead]",
        "--clusterers",
        clusterers,
        "--seeds",
        1,
        "--jobs",
        1,
    )
    for text in (
        "something is odd",
        "dead codes: 64 of 64",
        "collapsed clusters",
        "disconnected graph",
        "use toys:Nearest",
    ):
        assert text in done.stdout
    assert runs().query("clusterer == 'toys:Huge'").status.tolist() == ["skipped"] * 2
    assert runs().acc[1] == 1, "one clusterer's scribbling reached the next"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_worker_is_left_behind(project, how):
    process = start(
        *TOY,
        "--encoders",
        "toys:Faulty[fault=hang]",
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(calls)
    family = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
    process.send_signal(how)
    assert "Traceback" not in process.communicate(timeout=20)[1]
    assert process.returncode and len(family) >= 3
    wait_until(lambda: all(map(is_gone, family)), 10)


def test_a_grid_killed_at_eight_random_moments_ends_with_the_same_table(cli):
    command = (*TOY, "--encoders", "toys:Joined,toys:Noisy[noise=1|2]", "--seeds", 40, "--jobs", 2)
    rng, folder = random.Random(0), Path("results/store/runs")
    for attempt in range(8):
        before = set(folder.glob("*.json"))
        process = start(*command)
        if attempt % 4:
            wait_until(lambda before=before: set(folder.glob("*.json")) - before)
        time.sleep(rng.uniform(0, 0.01 if attempt % 4 else 1))
        process.kill()
        process.communicate()
        assert process.returncode == -signal.SIGKILL
        assert before <= set(folder.glob("*.json"))
    assert not clusterbench.load_results("results").damaged
    cli(*command)
    cli(*command, "--out", "undisturbed")
    assert runs()[SCORES].equals(runs("undisturbed")[SCORES])


def test_a_full_disk_loses_nothing(cli):
    command = (*TOY, "--encoders", "toys:Noisy")
    cli(*command, "--seeds", 1)
    for most_bytes in (8000, 200):  # the features do not fit; then not even a record does
        limit = (most_bytes, most_bytes)
        process = start(
            *command,
            "--seeds",
            2,
            preexec_fn=lambda limit=limit: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
        )
        error = process.communicate()[1]
        assert process.returncode == 1 and "File too large" in error and "Traceback" not in error
        results = clusterbench.load_results("results")
        assert results.runs[0].status == "ok" and not results.damaged
    assert not list(Path("results").rglob("*.partial"))
    cli(*command, "--seeds", 2)
    assert runs().status.tolist() == ["ok", "ok"]


def test_a_killed_training_resumes_and_ends_with_the_same_features(cli, monkeypatch):
    monkeypatch.setenv("CLUSTERBENCH_CHECKPOINT_SECONDS", "0.2")
    command = (*TOY, "--encoders", "aae[steps=200,batch_size=20]", "--seeds", 1)
    process = start(*command)
    wait_until(lambda: list(Path("results/cache").glob("*.checkpoint")))
    process.kill()
    process.communicate()
    (checkpoint,) = Path("results/cache").glob("*.checkpoint")
    cli(*command)
    cli(*command, "--out", "undisturbed")
    resumed, whole = (
        np.load(f"{out}/cache/{checkpoint.stem}-test.npy") for out in ("results", "undisturbed")
    )
    assert np.array_equal(resumed, whole) and not checkpoint.exists()
    assert "resumed_after_seconds" in str(clusterbench.load_results("results").runs[0].notes)


@pytest.mark.parametrize(
    "spec", ["self-label[rounds=3,steps=30,teacher=raw,clusterer=kmeans]", "single-ae[steps=4]"]
)
def test_a_training_in_stages_resumes_from_a_late_one(spec, monkeypatch):
    images, saved = clusterbench.load_dataset("digits", limit=256).images, []
    encoder = clusterbench.make_encoder(spec, n_clusters=3, random_state=0)
    monkeypatch.setattr(clusterbench, "checkpoint_due", lambda: True)
    monkeypatch.setattr(clusterbench, "save_checkpoint", saved.append)
    whole = encoder.fit_transform(images)
    late = saved[-2]
    monkeypatch.setattr(clusterbench, "load_checkpoint", lambda: late)
    assert np.array_equal(encoder.fit_transform(images), whole)


def test_models_in_one_step_never_get_each_others_checkpoint(cli, monkeypatch):
    monkeypatch.setenv("CLUSTERBENCH_CHECKPOINT_SECONDS", "0")
    method = ("--encoders", "raw", "--clusterers", "linear-head[steps=3]", "--n-clusters", "auto")
    cli(*TOY, *method, "--seeds", 1)
    assert runs().n_clusters_found.item() == 3


def test_damage_is_recomputed_in_the_cache_and_named_in_the_store(cli):
    command = (*TOY, "--encoders", "toys:Noisy", "--seeds", 3)
    cli(*command)
    before = runs()[SCORES]
    for array in Path("results/cache").rglob("*.npy"):
        array.write_bytes(array.read_bytes()[:-30] + b"\x07" * 30)
    first, second, _ = clusterbench.load_results("results").runs
    Path(f"results/store/runs/{first.id}.json").write_text('{"format": 1, "id')
    Path("results", second.labels_file).write_bytes(b"")
    report = cli("report").stdout
    assert first.id in report and second.labels_file in report and len(runs()) == 1
    cli(*command)
    assert runs()[SCORES].equals(before) and not clusterbench.load_results("results").damaged


def test_two_commands_share_one_folder_while_a_third_reports(cli):
    processes = [
        start(*TOY, "--encoders", "toys:Noisy[pause=0.2]", "--seeds", seeds) for seeds in (8, 10)
    ]
    wait_until(lambda: list(Path("results/store/runs").glob("*.json")))
    assert "toys:Noisy" in cli("report").stdout
    assert [(process.communicate(), process.returncode)[1] for process in processes] == [0, 0]
    cli("report")
    assert runs().seed.tolist() == list(range(10)) and len(calls()) == 10


def test_folders_merge_and_a_newer_format_is_refused(cli):
    for out, seeds in (("a", "0,1"), ("b", "1,2")):
        run(encoders="toys:Noisy", seeds=seeds, out=out)
    cli("report", "a", "b", "--out", "both")
    assert runs("both").seed.tolist() == [0, 1, 2]
    assert all(Path("both", name).is_file() for name in runs("both").labels_file)

    Path("a/store/format.json").write_text('{"format": 3}')
    for command in (("report", "a"), (*TOY, "--out", "a")):
        assert "upgrade clusterbench" in cli(*command, status=2).stderr


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


def test_opening_a_strangers_folder_runs_none_of_its_code(cli):
    run(encoders="toys:Noisy", seeds=2)
    Path("toys.py").write_text("import os; os.mkdir('sprung')")
    (experiment,) = Path("results/store/experiments").glob("*.json")
    experiment.write_text(json.dumps({**json.loads(experiment.read_text()), "metrics": ["toys:x"]}))
    (dataset,) = Path("results/store/datasets").glob("*.npz")
    np.savez(dataset, labels=np.array([Trap()]))
    np.save(Path("results", runs().labels_file[0]), np.array([Trap()]))
    cli("report", "--format", "md,csv,html")
    assert not Path("sprung").exists()


def test_blocks_that_wait_behind_other_steps_do_not_time_out(cli, project):
    """The naps become ready after the first block, and go before the second."""
    np.savez("many.npz", images=blob_images(2100)[0])
    (project / "slow.py").write_text(
        "import time, clusterbench\n"
        "class Nap(clusterbench.Encoder):\n"
        "    def __init__(self, number=0):\n"
        "        self.number = number\n"
        "    def transform(self, images):\n"
        "        time.sleep(1.1)\n"
        "        return clusterbench.flatten(images)\n"
    )
    encoders = "slow:Nap[number=1|2|3],toys:EachImage"
    options = ("--seeds", 1, "--n-clusters", 2, "--timeout", 3, "--jobs", 1)
    cli(
        "run",
        "--datasets",
        "many.npz",
        "--encoders",
        encoders,
        "--clusterers",
        "toys:Nearest",
        *options,
    )
    assert (clusterbench.load_results("results").frame.status == "ok").all()
