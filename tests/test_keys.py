"""A result is reused exactly when nothing that matters to it has changed."""

import importlib
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import ROOT, blob_images, calls, run

import clusterbench
from clusterbench.methods import code
from clusterbench.plan import steps
from clusterbench.scores import metrics
from clusterbench.store import recording, rescoring
from clusterbench.store.housekeeping import matching_runs, remove_runs

NET = """
from bases.scaled import Scaled
{prose}
class M(Scaled):
    {doc}
    budgets = {{"quick": {{"width": 3}}}}

    def __init__(self, lam={lam}, width=40, random_state=None):
        self.lam, self.width, self.random_state = lam, width, random_state
"""
BASE = """
import numpy as np, toys, clusterbench
from amounts import NOISE

class Scaled(clusterbench.Encoder):
    def transform(self, images):
        toys.log("encode")
        x = clusterbench.flatten(images)[:, {start} : self.width]
        return x + np.random.default_rng(self.random_state).normal(0, NOISE * self.lam, x.shape)
"""
START = {"prose": "", "doc": "", "lam": 0.5, "start": 0, "noise": 0.3}


def write_code(**changes):
    values = START | changes
    Path("bases").mkdir(exist_ok=True)
    texts = {
        "net.py": NET.format(**values),
        "bases/__init__.py": "",
        "bases/scaled.py": BASE.format(**values),
        "amounts.py": f"NOISE = {values['noise']}",
    }
    for name, text in texts.items():
        if not Path(name).exists() or Path(name).read_text() != text:
            Path(name).write_text(text)


def table(results, **setting):
    return {
        (r.dataset, r.method, r.seed): (r.scores["acc"], results.labels(r).tolist())
        for r in results.runs
        if all(getattr(r, name) == value for name, value in setting.items())
    }


@pytest.mark.parametrize("seed", [0])
def test_after_any_edits_a_reused_folder_gives_a_fresh_ones_table(project, seed):
    rng = random.Random(seed)
    choices = {
        **{"prose": ["", "# why"], "doc": ["", '"""What."""'], "lam": [0.5, 0.9]},
        **{
            "start": [0, 1],
            "noise": [0.3, 0.7],
            "shift": [0, 1],
            "count": [60, 45],
            "flip": [1, -1],
        },
        **{"budget": ["standard", "quick"], "limit": [None, 30], "n_clusters": [None, 2]},
        **{"cache": [0, 1]},
    }
    state = {name: values[0] for name, values in choices.items()}
    # One edit at a time, or a second would redo the work and hide a fault about the first.
    for turn, name in enumerate(
        ["cache", *rng.sample(list(choices), len(choices)), *rng.sample(list(choices), 4)]
    ):
        state[name] = next(value for value in choices[name] if value != state[name])
        if name == "cache":
            shutil.rmtree("results/cache", ignore_errors=True)
        write_code(**{name: state[name] for name in START})
        images, labels = blob_images(state["count"])
        labels[:9] = np.roll(labels[:9], state["shift"])
        np.savez("data.npz", images=images[:, :: state["flip"]], labels=labels)
        setting = {name: state[name] for name in ("budget", "limit", "n_clusters")}
        command = {
            "datasets": "data.npz",
            "encoders": "net:M,toys:EachImage",
            "seeds": 2,
            **setting,
        }
        reused, fresh = run(**command), run(**command, out=f"fresh{turn}")
        assert len(table(fresh)) == 4 and table(reused, **setting) == table(fresh), state


def test_only_edits_that_matter_redo_work_even_within_one_second(project):
    moment = time.time() + 60

    def encodes(**changes):
        write_code(**changes)
        os.utime("amounts.py", (moment, moment))
        before = len(calls())
        results = run(encoders="net:M", debug=False, jobs=1)
        return len(calls()) - before, results.features(results.runs[0]).std()

    count, spread = encodes()
    assert count == 1 and encodes(prose="# why", doc='"""What."""') == (0, spread)
    count, wider = encodes(noise=0.9)
    assert count == 1 and wider > 1.5 * spread


def test_a_helper_that_is_found_through_sys_path_counts(project):
    Path("lib").mkdir()
    Path("far.py").write_text(
        "import sys, toys\nsys.path.insert(0, 'lib')\nimport hidden\n"
        "class M(toys.Fixed):\n  def transform(s, x): return super().transform(x) * hidden.SCALE\n"
    )
    for scale, found in (("1", 3), ("0.0", 1)):
        Path("lib/hidden.py").write_text(f"SCALE = {scale}")
        assert run(encoders="far:M", debug=False, jobs=1).frame.n_clusters_found.item() == found


@pytest.mark.parametrize(
    ("statement", "edited"),
    [
        ("importlib.import_module(f'nets.{arch}')", "nets/small.py"),
        ("importlib.import_module('nets.' + arch)", "nets/deep/large.py"),
        ("importlib.import_module(arch)", "beside.py"),
        ("importlib.import_module('.small', 'nets')", "nets/small.py"),
        ("from nets import *", "nets/small.py"),
        ("import nets.deep.large as large", "nets/deep/__init__.py"),
        ("sys.path.insert(0, 'vendor'); import tucked", "vendor/tucked.py"),
        (
            "sys.path.append(str(Path(__file__).parent / 'vendor')); import tucked",
            "vendor/tucked.py",
        ),
    ],
)
def test_imports_of_any_form_are_followed(project, statement, edited):
    names = ["nets/__init__", "nets/small", "nets/deep/__init__", "nets/deep/large", "beside"]
    for name in [*names, "vendor/tucked", "vendor/unused"]:
        Path(name).parent.mkdir(exist_ok=True)
        Path(f"{name}.py").write_text("A = 1")
    Path("mine.py").write_text(statement)
    importlib.invalidate_caches()
    before = code.code_of("mine").digest
    Path("vendor/unused.py").write_text("A = 2")
    assert code.code_of("mine").digest == before
    Path(edited).write_text("A = 2")
    assert code.code_of("mine").digest != before


def test_a_default_that_comes_from_a_file_is_in_the_key(project):
    Path("mine.py").write_text(
        "import toys\nclass M(toys.Fixed):\n"
        "  def __init__(s, n=int(open('n').read())): s.n = n\n"
        "  def transform(s, x): return super().transform(x)[:, :s.n]\n"
    )
    for width in (9, 4):
        Path("n").write_text(str(width))
        results = run(encoders="mine:M", debug=False, jobs=1)
        assert results.features(results.runs[0]).shape[1] == width


def test_torch_is_seeded_wherever_it_is_imported(cli):
    Path("mine.py").write_text(
        "import clusterbench\nclass M(clusterbench.Encoder):\n"
        "  def transform(s, x):\n    import torch\n    return torch.rand(len(x), 2)\n"
    )
    cli(
        "run",
        "--datasets",
        "blobs.npz",
        "--methods",
        "mine:M/toys:Nearest",
        "--seeds",
        "7,",
        "--debug",
    )
    results = clusterbench.load_results("results")
    expected = torch.rand(60, 2, generator=torch.Generator().manual_seed(7))
    assert results.features(results.runs[0]).max() == expected.max()


def test_a_name_that_now_means_another_method_flags_its_earlier_runs(project):
    run(datasets={"a": "blobs.npz"}, encoders={"ours": "toys:Fixed"})
    results = run(datasets={"b": "blobs.npz"}, encoders={"ours": "raw"})
    assert [any("stale" in flag for flag in r.flags) for r in results.runs] == [True, False]


def test_a_load_that_fails_is_not_hidden_by_earlier_results(project):
    Path("mended").touch()
    run(datasets="toys:BrokenData")
    Path("mended").unlink()
    assert "failed" in run(datasets="toys:BrokenData", debug=False).frame.status.tolist()


SCRIPT = """
import functools, helper, kit.inner
from helper import direct
from clusterbench.methods.fingerprint import fingerprint
@functools.cache
def cached(): return {cached}
class Cell:
    def transform(self, x):
        {doc}
        import late
        return helper.f() + direct() + kit.inner.g() + cached() + late.h()
print(fingerprint(Cell), flush=True)
"""


def test_a_scripts_class_is_hashed_through_all_that_it_uses(project):
    def fingerprint(edited="", cached=1, doc=""):
        Path("kit").mkdir(exist_ok=True)
        for name in ("helper.py", "kit/inner.py", "late.py"):
            Path(name).write_text(f"def direct(): return {1 + (name == edited)}")
        script = SCRIPT.format(cached=cached, doc=doc)
        return subprocess.check_output([sys.executable, "-B", "-c", script])

    changed = [fingerprint(name) for name in ("", "helper.py", "kit/inner.py", "late.py")]
    assert len({*changed, fingerprint(cached=2)}) == 5
    assert fingerprint(doc='"""What it does."""') == changed[0]


class Plain:
    budgets = {"quick": {"width": 1}}

    def __init__(self, width=5):
        self.width = width

    def fit(self, x):
        return self

    def transform(self, x):
        return x[:, : self.width]


@pytest.mark.parametrize(
    ("encoder", "widths"), [(Plain, [1, 5]), (Plain(), [1, 5]), (Plain(width=7), [7, 7])]
)
def test_budgets_reach_plain_classes_and_objects(project, encoder, widths):
    for budget, width in zip(("quick", "standard"), widths):
        results = run(encoders=encoder, budget=budget)
        (record,) = [record for record in results.runs if record.budget == budget]
        assert results.features(record).shape[1] == record.params[record.encoder]["width"] == width


def test_rows_that_resolve_alike_are_one_row_under_the_latest_name(project):
    write_code(lam=1.0)
    assert run(encoders="net:M,net:M[lam=1]", seeds=2).frame.encoder.tolist() == ["net:M"] * 2
    results = run(encoders={"Ours": "net:M[lam=1.0]"})
    assert results.frame.encoder.tolist() == ["Ours"] * 2 and len(calls()) == 2
    assert results.runs[1].params["Ours"]["lam"] == 1


def test_a_name_given_under_one_budget_leaves_the_other_alone(project):
    write_code()
    run(encoders="net:M", budget="quick")
    frame = run(encoders="net:M[width=3]").frame
    assert dict(zip(frame.budget, frame.encoder)) == {
        "quick": "net:M",
        "standard": "net:M[width=3]",
    }


def test_corrected_labels_replace_the_old_ones(project, capsys):
    run(encoders="toys:Fixed,raw")
    images, labels = blob_images()
    labels[0] = 1
    np.savez("blobs.npz", images=images, labels=labels)
    assert run().frame[["encoder", "acc"]].values.tolist() == [["toys:Fixed", 59 / 60]]
    assert "changed since raw/toys:Nearest ran" in capsys.readouterr().err
    assert calls() == ["transform Fixed"]
    results = clusterbench.load_results("results")
    remove_runs(results.stores[0], matching_runs(results, "toys:Fixed"), [])
    assert not clusterbench.load_results("results").runs


def test_a_row_whose_code_was_edited_since_says_so(project):
    write_code()
    run(encoders="net:M[lam=1|2]")
    write_code(noise=0.1)
    results = run(encoders="net:M[lam=1]")
    assert [any("stale" in flag for flag in r.flags) for r in results.runs] == [False, True]
    assert results.report().count("(stale)") == 3


def test_outside_data_is_what_was_keyed(project):
    class Moving(clusterbench.Encoder):
        def __init__(self, revision="main"):
            self.revision = revision

        def pinned(self):
            return {"revision": self.resolve()}

        def resolve(self):
            if self.revision != "main":
                return self.revision
            with open("branch", "a") as branch:  # it moves each time that it is looked at
                return str(branch.tell() + branch.write("."))

        @property
        def outside_data(self):
            return f"weights at {self.resolve()}"

        def transform(self, images):
            clusterbench.note(used=self.outside_data)
            return clusterbench.flatten(images)

    class Unpinned(Moving):
        def pinned(self):
            return {}

    pinned, unpinned = run(encoders=[Moving, Unpinned]).runs
    assert pinned.outside_data == [pinned.notes["Moving"]["used"]] == ["weights at 1"]
    assert "this command started with" in unpinned.error


@pytest.mark.parametrize(
    ("module", "redone"),
    [
        ("plugin.arrays", 2),
        ("methods.count_search", 1),
        ("scores.label_free", 1),
        ("report.write", 0),
    ],
)
def test_a_change_to_our_own_computation_redoes_what_it_touches(
    project, monkeypatch, module, redone
):
    def keys():
        (record,) = run(n_clusters="auto").runs
        return {record.model, record.version}

    before = keys()
    monkeypatch.setattr(steps, "core_digest", lambda *m: code.core_digest(*m) + "x" * (module in m))
    assert len(keys() - before) == redone


def test_a_change_to_a_metric_rescores_the_stored_labels(project, monkeypatch):
    run()
    monkeypatch.setattr(metrics, "score", lambda true, predicted: {"acc": 0.25})
    assert clusterbench.load_results("results").runs[0].scores["acc"] == 1
    for module in (rescoring, recording):
        monkeypatch.setattr(module, "scoring_version", lambda: "abc")
    assert run().frame.acc.item() == 0.25 and len(calls()) == 1


@pytest.mark.parametrize(("shift", "columns"), [(0, 1), (1, 2)])
def test_runs_of_format_1_stay_beside_new_ones(project, shift, columns):
    shutil.copytree(ROOT / "tests/format-1", "results")
    old = clusterbench.load_results("results")
    kept = {(r.method, r.seed): (r.scores, r.status) for r in old.runs}
    images, labels = blob_images(30)
    results = run(datasets={"blobs.npz": (images ^ shift, labels)})
    assert len({record.setting for record in results.runs}) == columns
    found = {(r.method, r.seed): r for r in results.runs}
    for key, (scores, status) in kept.items():
        assert scores.items() <= found[key].scores.items() and found[key].status == status
    assert len(found) == len(kept) + 1 and all("stale" in found[key].flags[-1] for key in kept)
    assert len(run(datasets={"blobs.npz": (images, labels[::-1])}).runs) == 1
