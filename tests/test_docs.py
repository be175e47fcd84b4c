import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"```(console|python|toml)\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, project, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    for language, code in examples(page):
        if file := re.match(r"# (\S+\.(py|toml))\n", code):
            Path(file[1]).write_text(code)
        elif language == "python":
            subprocess.run([sys.executable, "-c", code], check=True)
        else:
            for command in re.findall(r"^\$ (.*)", code, re.MULTILINE):
                subprocess.run(command, shell=True, check=True)
    statuses = re.findall(
        r",(ok|failed|timeout),", "".join(map(Path.read_text, project.glob("*/runs.csv")))
    )
    assert set(statuses) == ({"ok"} if list(project.glob("*/runs.csv")) else set())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_methods_page_is_current():
    writer = runpy.run_path(ROOT / "docs/write_methods.py")
    assert writer["PAGE"].read_text() == writer["page"](), "run `make docs`"


@pytest.mark.parametrize(("name", "count"), [("hybrid-ae", 32), ("multi-ae", 18), ("scratch", 2)])
def test_packaged_experiments_plan(cli, name, count):
    text = cli("reproduce", name, "--datasets", "blobs.npz", "--seeds", 2, "--dry-run").stdout
    assert f"{count} of {count} runs" in text
