"""What is ours in an output folder, and what is tidied away."""

import errno
import os
from pathlib import Path

import numpy as np
import pytest
from helpers import blob_images, calls, run, runs, save_images

import clusterbench
from clusterbench import InputError
from clusterbench.execution import environment, process
from clusterbench.execution.tasks import Action, Task
from clusterbench.files import atomic, claims
from clusterbench.files.cache import Cache
from clusterbench.files.manifest import Manifest


def write(out, **files):
    with Manifest(out).writing("group") as outputs:
        for name, text in files.items():
            outputs.write(f"sub/{name}", text)


def test_only_our_own_unchanged_files_are_replaced_or_removed(tmp_path):
    write(tmp_path, a="1", b="1", c="1")
    (tmp_path / "sub/b").write_text("edited")
    (tmp_path / "sub/mine").write_text("mine")
    write(tmp_path, a="2")
    held = {path.name: path.read_text() for path in tmp_path.glob("sub/[!.]*")}
    assert held == {"a": "2", "b": "edited", "mine": "mine"}
    with pytest.raises(InputError, match="mine"):
        write(tmp_path, a="3", mine="3")
    assert (tmp_path / "sub/a").read_text() == "2"


@pytest.mark.parametrize("name", ["report.md", "runs.csv", "store/format.json"])
def test_a_strangers_file_is_refused_before_any_work(project, name):
    Path("results/store").mkdir(parents=True)
    Path("results", name).write_text("mine")
    with pytest.raises(InputError, match=name):
        run()
    assert Path("results", name).read_text() == "mine" and not calls()


def test_out_may_be_the_input_whatever_its_classes_are_called(project):
    images, labels = blob_images(40, classes=4)
    save_images("set", images, np.array(["store", "figures", "sheets", "cache"])[labels])
    for _ in range(2):
        assert run(datasets="set", out="set").frame[["n_images", "acc"]].values.tolist() == [
            [40, 1]
        ]


def test_a_read_only_out_is_refused_before_any_work(project, monkeypatch):
    Path("results").mkdir()
    monkeypatch.setattr(os, "access", lambda path, mode: Path(path).name != "results")
    with pytest.raises(InputError, match=r"--out.*read-only"):
        run()
    assert not list(Path("results").iterdir())


def test_superseded_entries_locks_and_partial_files_do_not_pile_up(project):
    def cached(seed):
        images = np.random.default_rng(seed).integers(0, 256, (30, 8, 8), np.uint8)
        save_images("set", images, np.arange(30) % 3)
        run(datasets="set", encoders="toys:EachImage,toys:Centred")
        return [path for path in Path("results/cache").rglob("*") if path.is_file()]

    before = len(cached(0))
    litter = [
        f"cache/{'0' * 20}.lock",
        "cache/user-0.lock",
        f"store/runs/.{atomic._HOST}-99999999-0.partial",
    ]
    for name in [*litter, "cache/notes.txt"]:
        Path("results", name).touch()
    cached(1)
    assert len(cached(2)) == before + 1 and Path("results/cache/notes.txt").exists()
    assert not [name for name in litter if Path("results", name).exists()]


def test_a_cache_folder_that_was_the_users_loses_nothing(project):
    Path("results/cache").mkdir(parents=True)
    (mine := Path("results/cache/data-20260104173500123456.npy")).touch()
    results = run()
    assert mine.exists() and results.features(results.runs[0]).shape == (60, 64)


def test_a_shared_cache_keeps_what_each_folder_needs_and_is_left_alone_while_in_use(cli):
    first = run(out="a", cache_dir="shared")
    run(out="b", cache_dir="shared", encoders="raw")
    assert first.features(first.runs[0]).shape == (60, 64)
    Path("a").rename("gone")
    with claims.using(Cache(Path("shared"))):
        assert "another command" in cli("cache", "b", "--prune", status=2).stderr
    Path("b").rename("moved")
    assert "after freeing" in cli("cache", "moved", "--prune").stdout
    assert len(list(Path("shared").glob("*.model"))) == 1


def test_remove_says_what_will_go_and_asks(cli):
    run(encoders="toys:Noisy[noise=1|2],raw", seeds=2)
    text = cli("remove", "toys:Noisy[noise=1]", status=1).stdout
    assert "toys:Noisy[noise=1]/toys:Nearest: 2 runs" in text and len(runs()) == 6
    cli("remove", "toys:Noisy*", "--yes")
    assert runs().encoder.tolist() == ["raw"] * 2
    assert len(list(Path("results/cache").glob("*.model"))) == 1
    assert len(list(Path("results/store/labels").glob("*.npy"))) == 2
    assert "Did you mean" in cli("remove", "raw/toys:Neares", status=2).stderr
    assert clusterbench.load_results("results").runs[0].status == "ok"


def test_a_file_that_windows_holds_open_is_replaced_once_it_is_free(tmp_path, monkeypatch):
    refusals, replace = [PermissionError] * 2, Path.replace

    def reluctant(source, target):
        if refusals:
            raise refusals.pop()
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", reluctant)
    atomic.write_text(tmp_path / "a", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["new"]


def test_writing_to_a_dead_child_fails_the_task_as_on_windows(tmp_path, monkeypatch):
    def closed_pipe(*arguments):
        raise OSError(errno.EINVAL, "Invalid argument")

    child = process.ChildProcess(tmp_path, {})
    child.kill()
    monkeypatch.setattr(process.pickle, "dump", closed_pipe)
    assert child.perform(Task(Action()), print).status == "failed"
    child.close()


def test_a_local_dask_clusters_variables_do_not_become_ours(project, monkeypatch):
    dask = pytest.importorskip("distributed", reason="needs the dask extra") and __import__("dask")
    monkeypatch.setattr(environment.psutil.Process, "environ", lambda _: {"OMP_NUM_THREADS": "3"})
    for name, value in dask.config.get("distributed.nanny.pre-spawn-environ").items():
        monkeypatch.setenv(name, str(value))

    class Spy(clusterbench.Encoder):
        def transform(self, images):
            clusterbench.note(
                seen=[os.environ[n] for n in ("OMP_NUM_THREADS", "MALLOC_TRIM_THRESHOLD_")]
            )
            return clusterbench.flatten(images)

    (record,) = run(encoders=Spy, debug=False, jobs=1).runs
    assert record.notes["Spy"]["seen"] == ["3", str(256 << 20)]
