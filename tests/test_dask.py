import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path
from unittest import mock

import numpy as np
import psutil
import pytest
from helpers import blob_images, calls, run, runs, save_images, wait_until

import clusterbench

distributed = pytest.importorskip("distributed", reason="needs the dask extra")
TOY = ("run", "--datasets", "blobs.npz", "--clusterers", "toys:Nearest")


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


@pytest.fixture
def cluster(project):
    """A real scheduler, and two workers that each have a folder of their own."""
    address, dask = free_address(), [sys.executable, "-m", "dask"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    local = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    processes = [subprocess.Popen([*dask, "scheduler", "--host", address, *local], **quiet)]
    for name in ("one", "two"):
        Path(name).mkdir()
        shutil.copy("toys.py", name)
        options = ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--local-directory", "."]
        processes.append(
            subprocess.Popen([*dask, "worker", address, *local, *options], cwd=name, **quiet)
        )
    try:
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield client, address, processes[1:]
    finally:
        for process in processes:
            with contextlib.suppress(OSError):
                process.kill()
            process.wait()


def test_a_cluster_with_faults_and_a_lost_worker_gives_the_local_scores(cli, cluster):
    _, address, workers = cluster
    encoders = "toys:Faulty[fault=hang|segfault],toys:Noisy[noise=1,pause=0.3],toys:Joined"
    command = (*TOY, "--encoders", encoders, "--seeds", 6, "--timeout", 2)

    def kill_one_midway():
        logs = [Path(name, "calls.log") for name in ("one", "two")]

        def in_their_second_step():
            texts = [log.read_text() if log.exists() else "" for log in logs]
            return [worker for worker, text in zip(workers, texts) if text.count("noise=1") == 2]

        wait_until(in_their_second_step)
        victim = in_their_second_step()[0]
        victim.kill()
        workers.remove(victim)

    killer = threading.Thread(target=kill_one_midway)
    killer.start()
    done = cli(*command, "--scheduler", address, status=1)
    killer.join()
    assert "lost the worker" in done.stderr and not Path("calls.log").exists()
    cli(*command, "--out", "local", status=1)
    columns = ["encoder", "seed", "status", "error", "acc", "nmi"]
    assert runs()[columns].equals(runs("local")[columns])
    assert runs().status.value_counts().to_dict() == {"ok": 12, "failed": 6, "timeout": 6}
    wait_until(lambda: not psutil.Process(workers[0].pid).children(), 10)


def test_a_client_sends_data_once_and_mismatched_workers_are_refused(cli, cluster, monkeypatch):
    from clusterbench.execution.dask import DaskSlot

    client, address, _ = cluster
    sent, send = [], DaskSlot._send
    monkeypatch.setattr(
        DaskSlot, "_send", lambda slot, name: (sent.append((slot.address, name)), send(slot, name))
    )
    settings = {"datasets": "blobs.npz", "encoders": "toys:Noisy", "clusterers": "toys:Nearest"}
    assert (
        clusterbench.run(**settings, seeds=6, scheduler=client).frame.status.tolist() == ["ok"] * 6
    )
    assert len(sent) == len(set(sent)) and sum("feed-" in name for _, name in sent) == 4

    command = (*TOY, "--encoders", "toys:Fixed", "--scheduler", address)
    Path("two/toys.py").write_text(Path("toys.py").read_text() + "EDITED = True\n")
    assert "another version" in cli(*command, status=2).stderr
    Path("two/toys.py").unlink()
    assert "is missing" in cli(*command, status=2).stderr


def test_blocks_spread_over_workers_that_share_no_disk(cluster):
    client = cluster[0]
    save_images("set", *blob_images(45, (8, 8, 3)))
    settings = {"datasets": "set", "encoders": "toys:EachImage[size=400]"}
    spread, local = run(**settings, scheduler=client, debug=False), run(**settings, out="local")
    assert np.array_equal(spread.features(spread.runs[0]), local.features(local.runs[0]))
    counts = [Path(name, "calls.log").read_text().split()[1::2] for name in ("one", "two")]
    assert all(counts) and sum(map(int, counts[0] + counts[1])) == 45


def test_a_worker_that_restarts_under_its_old_address_is_used_again(project):
    port = int(free_address().rpartition(":")[2])
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        mock.patch.dict(os.environ),
        distributed.LocalCluster(n_workers=1, worker_port=port, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        (pid,) = client.run(os.getpid).values()
        killer = threading.Thread(target=lambda: (wait_until(calls), os.kill(pid, signal.SIGKILL)))
        killer.start()
        results = run(encoders="toys:Noisy[pause=0.5]", seeds=3, scheduler=client, debug=False)
        killer.join()
        assert client.run(os.getpid) != {f"tcp://127.0.0.1:{port}": pid}
    assert results.frame.status.tolist() == ["ok"] * 3


def test_an_unreachable_scheduler_is_a_clear_error(cli):
    done = cli(*TOY, "--encoders", "raw", "--scheduler", free_address(), status=2)
    assert "--scheduler: cannot reach" in done.stderr
