"""End-to-end methods, debugging, naming, and getting features and models out."""

import subprocess
import sys
import types
from pathlib import Path

import numpy as np
import pytest
from helpers import accuracy, blob_images, calls, run, runs, save_images

import clusterbench
from clusterbench import InputError
from clusterbench.execution import progress
from clusterbench.execution.tasks import OK


def test_an_end_to_end_method_has_its_own_row_and_learns_on_the_train_split(project):
    results = run(
        datasets="toys:Split", encoders="raw,toys:Fixed", clusterers="toys:Whole,toys:Nearest"
    )
    assert [record.method for record in results.runs].count("toys:Whole") == 1
    assert calls()[:2] == ["fit Whole (45, 8, 8, 1) uint8", "predict Whole (15, 8, 8, 1)"]
    (whole,) = [record for record in results.runs if not record.encoder]
    assert whole.scores["acc"] == 1
    assert np.array_equal(
        results.model(whole).predict(blob_images()[0][45:]), results.labels(whole)
    )


def test_a_clusterer_may_declare_other_inputs(project):
    class Both(clusterbench.Clusterer):
        inputs = ("images", "raw")

        def fit_predict(self, inputs):
            images, features = inputs
            return (images.reshape(len(images), -1) == np.round(255 * features)).all(axis=1)

    results = run(methods=Both)
    assert results.labels(results.runs[0]).all()


def test_another_librarys_convolutional_method_gets_images(project):
    from torch import nn

    class Foreign:
        def __init__(self, neural_network=None):
            self.neural_network = neural_network

        def fit_predict(self, x):
            clusterbench.note(shape=x.shape, top=float(x.max()) <= 1)
            return np.arange(len(x)) % 3

    networks = {
        "object": nn.Sequential(nn.Conv2d(1, 1, 3)),
        "class": (nn.Conv2d, {}),
        "flat": nn.Linear(1, 1),
    }
    results = run(encoders="raw", clusterers={name: Foreign(net) for name, net in networks.items()})
    assert {r.method: r.notes[r.method] for r in results.runs} == {
        "object": {"shape": [60, 1, 8, 8], "top": True},
        "class": {"shape": [60, 1, 8, 8], "top": True},
        "raw/flat": {"shape": [60, 64], "top": True},
    }


@pytest.mark.parametrize(
    ("method", "advice"),
    [
        ("hog", "as in hog/kmeans"),
        ("toys:Nearest", "raw/toys:Nearest"),
        ("raw/toys:Whole", "end-to-end"),
    ],
)
def test_half_a_method_is_refused_with_advice(project, method, advice):
    with pytest.raises(InputError, match=advice):
        run(methods=method)


def test_methods_are_named_in_an_experiment_file(project):
    Path("e.toml").write_text(
        'datasets = [{ Blobs = "blobs.npz" }]\nseeds = 1\nclusterers = [{ near = "toys:Nearest" }]\n'
        'encoders = [{ Noise = "toys:Noisy[noise=1|2,pause=0]" }]\n'
        '[methods]\n"Ours (λ=1)" = "toys:Whole"\nPixels = "raw/toys:Nearest"\n',
        encoding="utf-8",
    )
    clusterbench.run("e.toml", debug=True)
    assert runs().method.tolist() == [
        "Noise[noise=1]/near",
        "Noise[noise=2]/near",
        "Ours (λ=1)",
        "Pixels",
    ]
    assert runs().noise.tolist()[:2] == [1, 2] and set(runs().dataset) == {"Blobs"}


BUGGY = """import clusterbench
def helper(x):
    return x.nothing
class M(clusterbench.Encoder):
    def transform(self, images):
        total = 41 + 1
        {line}
        return clusterbench.flatten(images)
"""
BUGGY_RUN = ("run", "--datasets", "blobs.npz", "--methods", "buggy:M/toys:Nearest", "--seeds", "2")


def test_a_failure_shows_the_users_own_frames_once(cli):
    Path("buggy.py").write_text(BUGGY.format(line="helper(images)"))
    for text in (
        cli(*BUGGY_RUN, "--quiet", status=1).stderr,
        cli("check-plugin", "buggy:M", status=1).stdout,
    ):
        assert text.count('buggy.py", line 3, in helper') == 1 and "return x.nothing" in text
        assert text.count('File "') == 2
    Path("buggy.py").write_text("x = (\n")
    assert "buggy.py, line 1" in cli(*BUGGY_RUN, status=2).stderr


@pytest.mark.parametrize("command", [BUGGY_RUN, ("check-plugin", "buggy:M")], ids=["run", "check"])
def test_debug_stops_at_breakpoints_and_leaves_tracebacks_plain(project, command):
    Path("buggy.py").write_text(BUGGY.format(line="breakpoint()\n        helper(images)"))
    done = subprocess.run(
        [sys.executable, "-m", "clusterbench", *command, "--debug"],
        input="p total * 100\nc\n",
        capture_output=True,
        text=True,
    )
    assert "4200" in done.stdout and done.returncode == 1
    assert "Traceback" in done.stderr and "in helper" in done.stderr


def test_a_model_encodes_new_images_as_the_run_did(project):
    images, labels = blob_images(30, (20, 14, 3))
    paths = save_images("set", images, labels)
    results = run(
        datasets="set[size=8]", encoders="toys:Centred+pca[n_components=3],toys:EachImage[size=6]"
    )
    order = np.argsort(list(map(str, paths)))
    for record in results.runs:
        model, features = results.model(record), results.features(record)
        for given in ("set", [paths[index] for index in order], images[order]):
            assert np.allclose(model.transform(given), features, atol=1e-5)
    assert results.model(results.runs[0]).n_components == 3
    assert accuracy(labels[order], results.labels(results.runs[0])) == 1


def test_a_few_dark_images_keep_the_scale_of_their_data_set(project):
    images = blob_images()[0].astype(np.float32)
    images[0] = images[0] > 100
    results = run(datasets=[images], n_clusters=3, encoders="toys:Centred")
    (record,) = results.runs
    assert np.array_equal(results.model(record).transform(images[:1]), results.features(record)[:1])


def test_a_model_takes_the_scale_of_the_latest_data_with_those_pixels(project):
    images, labels = blob_images()
    for given in (images.astype(float), images / 255):
        results = run(datasets=[(given, labels)])
        (record,) = results.runs
        assert np.array_equal(results.model(record).transform(given), results.features(record))


def test_a_strangers_model_is_opened_only_when_trusted(project, monkeypatch):
    results = run(encoders="toys:Centred")
    (record,) = results.runs
    monkeypatch.setenv("XDG_CONFIG_HOME", str(project / "someone-else"))
    assert results.features(record).shape == (60, 64)
    with pytest.raises(InputError, match="trust=True"):
        results.model(record)
    assert results.model(record, trust=True).mean_.shape == (64,)
    Path("toys.py").write_text(Path("toys.py").read_text() + "EDITED = True\n")
    with pytest.raises(InputError, match="changed since the run"):
        results.model(record, trust=True)
    Path(f"results/cache/{record.model}-test.npy").unlink()
    with pytest.raises(InputError, match="clusterbench remove"):
        results.features(record)


@pytest.mark.parametrize(("groups", "size", "at_limit"), [(70, 8, False), (12, 4, True)])
def test_auto_goes_as_far_as_the_data_allow_and_says_so(project, groups, size, at_limit):
    rng, labels = np.random.default_rng(0), np.arange(groups * size) % groups
    table = rng.normal(0, 1, (groups, 8))[labels] + rng.normal(0, 0.01, (len(labels), 8))
    (record,) = run(datasets=[(table, labels)], methods="raw/ward", n_clusters="auto").runs
    assert record.n_clusters_found == groups
    assert any("ended at its limit" in text for text in record.warnings) == at_limit


@pytest.mark.parametrize("count", [1, 2])
def test_auto_takes_one_or_two_images(project, count):
    results = run(datasets=[blob_images(count)[0]], n_clusters="auto")
    assert results.labels(results.runs[0]).tolist() == [0] * count


def test_a_notebook_shows_a_table_and_progress_in_place(project, monkeypatch):
    shown = []
    handle = types.SimpleNamespace(update=lambda content, raw: shown.append(content["text/html"]))
    shell = types.SimpleNamespace(kernel=None)
    monkeypatch.setitem(sys.modules, "IPython", types.SimpleNamespace(get_ipython=lambda: shell))
    monkeypatch.setitem(
        sys.modules, "IPython.display", types.SimpleNamespace(display=lambda *a, **k: handle)
    )
    bars = progress.make_progress(quiet=False)
    bars.expect(1)
    bars.start("<b>")
    bars.finish("<b>", OK)
    assert "&lt;b&gt;" in shown[0] and 'value="1" max="1"' in shown[-1]
    monkeypatch.delitem(sys.modules, "IPython")
    page = run(encoders={"<i>": "raw"})._repr_html_()
    assert "<table" in page and "&lt;i&gt;/toys:Nearest" in page and "1.000" in page
