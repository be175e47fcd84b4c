import shutil
import subprocess

import pandas as pd
import pytest
from made_results import made_results, made_run, spoilt
from typer.testing import CliRunner

from clusterbench import InputError
from clusterbench.cli import app
from clusterbench.files.text import _MATHS, for_latex
from clusterbench.report.analysis import Analysis
from clusterbench.report.options import Options
from clusterbench.report.scores_table import scores_table

MISTAKES = {"net[a=2,lam=1]": 3, "net[lam=10]": 12, "raw": 24}
RUNS = [
    made_run(encoder, seed, spoilt(count + seed), dataset=dataset, clusterer=clusterer)
    for dataset in ("/data/photos", "mnist")
    for encoder, count in MISTAKES.items()
    for clusterer in ["k", "gmm"][: 1 + (encoder == "raw")]
    for seed in range(3)
]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return made_results(tmp_path_factory.mktemp("paper"), RUNS)


def table(results, **options):
    return scores_table(Analysis(results, Options(**options)))


def names(results, **options):
    return [row[0].text for row in table(results, **options).rows]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"only": ["raw/k", "net*"]}, ["raw/k", "net[a=2,lam=1]/k", "net[lam=10]/k"]),
        ({"only": "net[lam=1*], */gmm"}, ["net[lam=10]/k", "raw/gmm"]),
        ({"only": "net[lam=1, a=2]"}, ["net[a=2,lam=1]/k"]),
        (
            {"rename": "net[a=2,lam=1]/k=Ours (λ=1), v2", "only": "Ours (λ=1), v2"},
            ["Ours (λ=1), v2"],
        ),
        ({"rename": "net=Ours", "only": "net"}, ["Ours[a=2,lam=1]/k", "Ours[lam=10]/k"]),
        ({"rename": {"raw": "Pixels"}, "only": "raw"}, ["Pixels/gmm", "Pixels/k"]),
        ({"rename": ["raw/k=K", "raw=Pixels"], "only": "raw"}, ["Pixels/gmm", "K"]),
    ],
)
def test_rows_are_renamed_selected_and_ordered(results, options, expected):
    assert names(results, **options) == expected


def test_columns_data_sets_and_percentages(results):
    shown = table(
        results,
        columns="seeds,acc",
        percent=True,
        datasets=["mnist", "photos"],
        rename="mnist=MNIST",
    )
    assert shown.groups == [("MNIST", 2), ("photos", 2)]
    assert shown.header == ["Method", *["Seeds", "ACC (%)"] * 2]
    assert [entry.text for entry in shown.rows[0][1:3]] == ["3", "93.3 ± 1.7"]


def test_the_best_is_the_best_of_the_rows_shown(results):
    rows = table(results, only=["raw/k", "net[lam=10]"]).rows
    assert [row[1].bold for row in rows] == [False, True]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"only": "rwa/k"}, "--only.*Did you mean 'raw/k'"),
        ({"rename": "rwa/k=Pixels"}, "--rename.*Did you mean 'raw/k'"),
        ({"rename": "net[lam=10]"}, "expected OLD=NEW"),
        ({"rename": "raw/k="}, "is empty"),
        ({"rename": "raw/k=raw/gmm"}, "would share the name"),
        ({"datasets": "minst"}, "Did you mean 'mnist'"),
        ({"columns": "acc,tmie"}, "Did you mean 'time'"),
        ({"margin": 1}, "--margin is a fraction"),
        ({"baseline": "raw"}, "could be raw/gmm or raw/k"),
    ],
)
def test_mistakes_are_named(results, options, message):
    with pytest.raises(InputError, match=message):
        table(results, **options)


def test_the_experiment_file_gives_defaults_that_options_override(tmp_path):
    stored = {"rename": {"raw/k": "K", "gone": "G"}, "only": ["K", "raw/gmm"], "percent": True}
    results = made_results(tmp_path, RUNS, table=stored | {"columns": ["ari"]})
    assert names(results) == ["K", "raw/gmm"] and table(results).header[1:] == ["ARI (%)"] * 2
    assert len(names(results, only="*")) == 4
    assert table(results, percent=False, metrics="acc").header[1] == "ACC"
    text = " ".join(results.report("csv").split())
    assert "rename has 'gone', which names nothing" in text and "or compared here: 2." in text


def test_the_flags_reach_every_file_but_the_list_of_runs(results, tmp_path):
    flags = ["--rename", "net[lam=10]=Ours", "--only", "Ours", "--only", "raw/k", "--percent"]
    done = CliRunner().invoke(
        app, ["report", str(results.out), "--format", "csv", "--out", str(tmp_path), *flags]
    )
    assert "78.3 ± 1.7" in done.output
    summary = pd.read_csv(tmp_path / "summary.csv", index_col="method")
    assert summary["/data/photos_acc_mean"].to_dict() == pytest.approx(
        {"Ours": 47 / 60, "raw/k": 35 / 60}
    )
    assert len(pd.read_csv(tmp_path / "runs.csv")) == len(RUNS)


def test_greek_is_set_as_mathematics():
    assert for_latex("Ours (λ=1)") == r"Ours ($\lambda$=1)"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_every_symbol_compiles_with_no_package(tmp_path):
    text = for_latex("".join(_MATHS) + "“é” ‘x’ — …")
    assert "U+" not in text
    (tmp_path / "a.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}{text}\end{{document}}"
    )
    command = ["pdflatex", "-halt-on-error", "a.tex"]
    subprocess.run(command, cwd=tmp_path, check=True, stdin=subprocess.DEVNULL)
