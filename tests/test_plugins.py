import importlib
import os
import pkgutil
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, calls, runs

from clusterbench.execution.checks import Check
from clusterbench.methods.registry import Registry

BUILT_INS = [(kind, name) for kind in ("encoder", "clusterer") for name in Registry().offers[kind]]
# The checks fit each method several times, so the largest networks get the shortest training.
SHORTENED = {
    "single-ae": "single-ae[epochs=1,pretrain_epochs=0]",
    "multi-ae": "multi-ae[views=color,epochs=1,pretrain_epochs=0]",
    "dec": "dec[steps=3]",
    "idec": "idec[steps=3]",
}


@pytest.fixture
def pip_install(project, monkeypatch):
    site = project / "site"
    monkeypatch.setenv("PYTHONPATH", str(site))
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--quiet"]
    return lambda folder: subprocess.run(
        [sys.executable, "-m", "pip", "install", *offline, "--target", site, folder], check=True
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("kind", "name"), BUILT_INS)
def test_every_built_in_passes_its_checks(kind, name, tmp_path):
    spec = SHORTENED.get(name, name)
    if name == "faiss":
        pytest.importorskip("faiss")
    if name == "pretrained":
        transformers = pytest.importorskip("transformers", reason="needs the pretrained extra")
        config = transformers.Dinov2Config(
            hidden_size=12, num_hidden_layers=1, num_attention_heads=2
        )
        transformers.Dinov2Model(config).save_pretrained(tmp_path)
        spec = f"pretrained[model={tmp_path},size=28]"
    findings = Check(kind, spec, tmp_path).perform()
    assert len(findings) >= 4 and [finding for finding in findings if finding[1]] == []


@pytest.mark.parametrize(
    ("spec", "advice"),
    [
        ("toys:Unseeded", "take a random_state parameter"),
        ("toys:Scribbler", "work on a copy"),
        ("toys:Rigid", "Take the sizes from images.shape"),
        ("toys:Faulty[fault=nan]", "NaN"),
        ("toys:Faulty[fault=shape]", "expected (30, n_features)"),
        ("toys:Faulty[fault=segfault]", "SIGSEGV"),
    ],
)
def test_check_plugin_says_what_to_fix(cli, spec, advice):
    assert advice in cli("check-plugin", spec, status=1).stdout


def test_the_example_package_installs_and_runs(cli, pip_install):
    pip_install(shutil.copytree(ROOT / "plugins/example", Path("example").resolve()))
    assert "[clusterbench-example]" in cli("list").stdout
    assert cli("check-plugin", "clusterbench-example").stdout.count("ok  ") == 12
    cli(
        "run",
        "--datasets",
        "stripes[count=30]",
        "--encoders",
        "thumbnail",
        "--clusterers",
        "farthest-first",
        "--seeds",
        2,
    )
    shutil.rmtree("results/cache")
    cli("report", "--metrics", "acc,v_measure")
    assert runs()[["n_images", "acc", "v_measure"]].values.tolist() == [[30, 1, 1]] * 2


def test_a_new_plugin_passes_its_test_and_runs(cli, pip_install):
    cli("new-plugin", "my-method")
    subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd="my-method", check=True)
    pip_install("./my-method")
    cli("check-plugin", "my-method")
    cli("run", "--datasets", "blobs.npz", "--encoders", "my-method[n_features=9]", "--seeds", 1)
    assert runs().acc.item() == 1
    assert "already" in cli("new-plugin", "my-method", status=2).stderr


@pytest.mark.parametrize("kind", ["clusterer", "method", "dataset", "metric"])
def test_each_kind_of_new_plugin_passes_its_test_and_checks(cli, kind, monkeypatch):
    cli("new-plugin", f"my-{kind}", "--kind", kind)
    package = f"clusterbench_my_{kind}"
    monkeypatch.syspath_prepend(f"my-{kind}")
    tests = runpy.run_path(f"my-{kind}/tests/test_{package}.py")
    (test,) = (value for name, value in tests.items() if name.startswith("test_"))
    test(*[Path()] * test.__code__.co_argcount)
    hook = getattr(
        importlib.import_module(package), f"clusterbench_{kind.replace('method', 'clusterer')}s"
    )
    (target,) = hook().values()
    assert pkgutil.resolve_name(target) is tests[f"My{kind.capitalize()}{kind.capitalize()}"]
    if kind != "metric":
        assert not any(problem for _, problem in Check("method", target, Path()).perform())


def test_broken_and_clashing_plugins_are_named_and_the_rest_work(cli, install):
    hook = "@clusterbench.hookimpl\ndef clusterbench_encoders(): return {}\n"
    install("broken", "import no_such_library")
    install("first", hook.format({"twin": "toys:Fixed", "lazy": "gone:Gone", "fine": "toys:Fixed"}))
    install("second", hook.format({"twin": "toys:Noisy"}))
    os.link("toys.py", "site/toys.py")
    problems = cli("list").stderr
    assert "broken failed to load" in problems and "no_such_library" in problems
    command = ("run", "--datasets", "blobs.npz", "--clusterers", "toys:Nearest", "--encoders")
    for text in (problems, cli(*command, "twin", status=2).stderr):
        assert "first (toys:Fixed)" in text and "second (toys:Noisy)" in text
    assert "'lazy' from first" in cli(*command, "lazy", status=2).stderr
    cli(*command, "fine")
    assert calls() == ["transform Fixed"]
