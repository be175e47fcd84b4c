"""A result is reused exactly when nothing that matters to it has changed."""

import random
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, blob_images, calls, run

import clusterbench
from clusterbench.methods import code
from clusterbench.plan import steps
from clusterbench.scores import metrics
from clusterbench.store import recording, rescoring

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


@pytest.mark.parametrize("seed", range(2))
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
    for turn in range(10):
        for name in rng.sample(list(choices), 2):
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
    def encodes(**changes):
        write_code(**changes)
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


def test_a_row_whose_code_was_edited_since_says_so(project):
    write_code()
    run(encoders="net:M[lam=1|2]")
    write_code(noise=0.1)
    results = run(encoders="net:M[lam=1]")
    assert [any("stale" in flag for flag in r.flags) for r in results.runs] == [False, True]
    assert "stale" in results.report()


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
    [("plugin.arrays", 2), ("methods.counting", 1), ("scores.label_free", 1), ("report.write", 0)],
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


@pytest.mark.parametrize(("count", "columns"), [(30, 1), (33, 2)])
def test_runs_of_format_1_stay_beside_new_ones(project, count, columns):
    shutil.copytree(ROOT / "tests/format-1", "results")
    old = clusterbench.load_results("results")
    kept = {(r.method, r.seed): (r.scores, r.status) for r in old.runs}
    results = run(datasets={"blobs.npz": blob_images(count)})
    assert len({record.setting for record in results.runs}) == columns
    found = {(r.method, r.seed): r for r in results.runs}
    for key, (scores, status) in kept.items():
        assert scores.items() <= found[key].scores.items() and found[key].status == status
    assert len(found) == len(kept) + 1
