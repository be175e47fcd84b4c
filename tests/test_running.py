import ast
import json
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, blob_images, calls, runs
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

import clusterbench

TOY = ("--datasets", "blobs.npz", "--clusterers", "toys:Nearest")


def run(**settings):
    defaults = {"datasets": "blobs.npz", "encoders": "toys:Noisy", "clusterers": "toys:Nearest"}
    return clusterbench.run(**{**defaults, "seeds": 2, "quiet": True, **settings})


def test_shared_steps_run_once_and_a_second_command_does_only_what_is_missing(cli):
    command = ("run", *TOY, "--encoders", "toys:Joined,toys:Noisy,toys:Fixed")
    cli(*command, "--seeds", 2)
    assert sorted(calls()) == [
        *(f"fit Noisy noise=0.5 seed={s} n=60 y=None" for s in "01"),
        "transform Fixed",
    ]
    seconds = runs().query("seed == 0").set_index("encoder").encode_seconds
    assert seconds["toys:Joined"] > seconds["toys:Noisy"] + seconds["toys:Fixed"]

    assert "3 of 9 runs to do, in 5 steps" in cli(*command, "--seeds", 3, "--dry-run").stdout
    cli(*command, "--seeds", 3)
    assert calls()[3:] == ["fit Noisy noise=0.5 seed=2 n=60 y=None"]
    shutil.rmtree("results/cache")
    cli(*command, "--seeds", 3)
    assert len(calls()) == 4
    assert (runs().status == "ok").sum() == 9


def test_bae_trains_each_branch_once_for_each_seed(cli):
    done = cli(
        "run",
        "--datasets",
        "blobs.npz",
        "--encoders",
        "bae,cae,aae",
        "--seeds",
        2,
        "--budget",
        "quick",
    )
    steps = Counter(line.split()[2] for line in done.stderr.splitlines() if line.startswith("["))
    assert steps == {f"{e}{c}": 2 for e in ("bae", "cae", "aae") for c in ("", "/kmeans")}


def test_equal_seeds_give_equal_labels_and_different_seeds_differ(project):
    first, second = (
        run(encoders="toys:Noisy[noise=2]", out=o, jobs=j) for o, j in (("a", 1), ("b", 2))
    )
    a0, a1, b0, b1 = (each.labels(r) for each in (first, second) for r in each.runs)
    assert np.array_equal(a0, b0) and np.array_equal(a1, b1)
    assert not np.array_equal(a0, a1)


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--encoders", "toys:Noisy,bea", "Did you mean 'bae'"),
        ("--encoders", "toys:Noisy,hog[cel_size=2]", "Did you mean 'cell_size'"),
        ("--encoders", "toys:Noisy,hog[cell_size=big]", "cell_size: Input should be"),
        ("--encoders", "toys:Noisy,pca+hog", "cannot follow"),
        ("--encoders", "toys:Nope", "toys:Nope"),
        ("--clusterers", "sklearn.cluster:Birch[threshold=-1]", "'threshold' parameter"),
        ("--datasets", "blobs.npz,mnst", "Did you mean 'mnist'"),
        ("--datasets", "missing.npz", "no such file or folder: missing.npz"),
        ("--seeds", "0", "--seeds"),
        ("--seeds", "10-19", "--seeds: give a count"),
        ("--seeds", "1,two", "--seeds: give a count"),
        ("--n-clusters", "61", "fewer images (60) than clusters (61)"),
        ("--out", "blobs.npz", "--out"),
    ],
)
def test_bad_usage_exits_2_before_any_work(cli, option, value, message):
    done = cli("run", *TOY, "--encoders", "toys:Noisy", option, value, status=2)
    assert message in done.stderr
    assert not calls() and not Path("results/store").exists()


def test_protocols_and_limits_are_never_pooled(project):
    run(datasets="toys:Split", encoders="toys:Noisy,toys:Taught", seeds=1)
    assert {
        "fit Noisy noise=0.5 seed=0 n=45 y=None",
        "taught (45, 8, 8, 1) (45,)",
        "asked (15, 8, 8, 1) None",
    } <= set(calls())
    run(datasets="toys:Split", seeds=1, protocol="all")
    results = run(datasets="toys:Split", seeds=2, limit=10)
    assert sorted(results.frame.n_images) == [10, 10, 15, 15, 60]
    assert len(set(re.findall(r"toys:Split \(protocol.*?\)", results.report()))) == 3
    sampled = results.stores[0].dataset_arrays(next(r.data for r in results.runs if r.limit))
    assert sampled["indices"].min() >= 45
    assert np.array_equal(sampled["labels"], sampled["indices"] % 3)


def test_editing_a_plugin_or_its_helper_redoes_only_its_runs(project):
    Path("mine.py").write_text("from helper import Scaled\nclass Mine(Scaled): pass\n")
    helper = "import toys\nclass Scaled(toys.Noisy):\n  def transform(s, x): return super().transform(x) * {}\n"
    Path("helper.py").write_text(helper.format(1))
    both = {"encoders": "mine:Mine,toys:Noisy"}
    old = run(**both, seeds=3).frame
    Path("helper.py").write_text(helper.format(0.0))
    new = run(**both, seeds=2).frame
    assert Counter(line.split()[1] for line in calls()) == {"Mine": 5, "Noisy": 3}
    assert new.query("encoder == 'mine:Mine'").n_clusters_found.tolist() == [1, 1]
    assert len(list(Path("results/store/runs").glob("*.json"))) == 8

    Path("helper.py").write_text(helper.format(1))
    assert run(**both, seeds=3).frame.acc.tolist() == old.acc.tolist()
    assert len(calls()) == 8


def test_arrays_estimators_and_import_paths(project):
    images, labels = blob_images()
    frame = run(
        datasets={"mine": (images / 255, np.array(list("xyz"))[labels])},
        encoders=[PCA(4), "raw+sklearn.decomposition:PCA[n_components=2|3]"],
        clusterers=[KMeans(n_init=3), "sklearn.cluster:AgglomerativeClustering"],
        seeds=1,
    ).frame
    assert set(frame.encoder) == {
        "PCA[n_components=4]",
        *(f"raw+sklearn.decomposition:PCA[n_components={n}]" for n in "23"),
    }
    assert (frame.dataset == "mine").all() and (frame.acc == 1).all() and len(frame) == 6


NOTEBOOK = """
import clusterbench, numpy as np, toys
def scale(): return {}
class Cell(toys.Noisy):
    def transform(self, images):
        return np.asarray([row * scale() for row in super().transform(images)])
frame = clusterbench.run(datasets="blobs.npz", encoders=[Cell(noise=0)], clusterers="toys:Nearest", seeds=1).frame
print(frame.encoder.item(), frame.n_clusters_found.item())
"""


def test_a_class_from_a_notebook_resumes_until_it_is_edited(project):
    outputs = [
        subprocess.run(
            [sys.executable, "-c", NOTEBOOK.format(scale)], capture_output=True, text=True
        ).stdout
        for scale in (1, 1, 0)
    ]
    assert outputs == ["Cell[noise=0] 3\n", "Cell[noise=0] 3\n", "Cell[noise=0] 1\n"]
    assert len(calls()) == 2


def test_without_labels_it_scores_by_silhouette_and_agreement(project):
    with pytest.raises(clusterbench.InputError, match="--n-clusters"):
        run(datasets=[blob_images()[0]])
    results = run(datasets=[blob_images()[0]], encoders="toys:Noisy[noise=0.01]", n_clusters="auto")
    assert "3 clusters have the best silhouette" in results.report()
    assert results.frame.agreement.tolist() == [1, 1]
    assert (results.frame.silhouette > 0.5).all() and results.frame.acc.isna().all()


def test_the_main_process_imports_neither_torch_nor_faiss_and_they_never_meet(project):
    pytest.importorskip("faiss")
    program = """
import sys, clusterbench
clusterbench.run(datasets="blobs.npz", encoders="cae[steps=2]", clusterers="faiss", seeds=1, jobs=1)
assert not {"torch", "faiss", "clusterbench_plugins.encoders"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    metas = [
        json.loads(path.read_text())["meta"] for path in Path("results/cache").glob("*-test.json")
    ]
    loaded = [{"torch", "faiss"} & set(meta["environment"]["versions"]) for meta in metas]
    assert sorted(map(list, loaded)) == [["faiss"], ["torch"]]
    assert clusterbench.load_results("results").runs[0].notes["cae[steps=2]/faiss"]["device"] in (
        "cpu",
        "gpu",
    )


def test_built_ins_use_only_the_public_api_and_the_core_never_imports_them():
    for path in [
        *ROOT.glob("clusterbench/**/*.py"),
        *ROOT.glob("plugins/clusterbench_plugins/**/*.py"),
    ]:
        is_core = "plugins" not in path.relative_to(ROOT).parts
        for node in ast.walk(ast.parse(path.read_text())):
            modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            modules += [node.module] if isinstance(node, ast.ImportFrom) and not node.level else []
            if is_core:
                assert not {m.split(".")[0] for m in modules} & {
                    "torch",
                    "faiss",
                    "clusterbench_plugins",
                }, path
            else:
                assert not any(module.startswith("clusterbench.") for module in modules), path
                if (
                    isinstance(node, ast.Attribute)
                    and getattr(node.value, "id", "") == "clusterbench"
                ):
                    assert node.attr in clusterbench.__all__, path


def test_each_worker_gets_a_gpu_and_a_share_of_the_threads(project, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5")
    monkeypatch.setenv("OMP_NUM_THREADS", "6")
    Path("where.py").write_text(
        "import os, toys\nclass Where(toys.Noisy):\n  def fit(s, x):\n"
        "    toys.log(os.environ['CUDA_VISIBLE_DEVICES'] + ' ' + os.environ['OMP_NUM_THREADS'])\n"
    )
    run(encoders="where:Where")
    assert sorted(calls()) == ["4 3", "5 3"]
