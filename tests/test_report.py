import csv
import html
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import fake_store
from made_results import TRUE, made_results, made_run
from markdown_it import MarkdownIt
from scipy import stats

from clusterbench import InputError, load_results
from clusterbench.report import scoring
from clusterbench.report.csv_files import csv_text
from clusterbench.scores.metrics import score

SCORES = {
    ("d", "top"): [0.90, 0.92, 0.91],
    ("d", "close"): [0.88, 0.93, 0.89],
    ("d", "low"): [0.50, 0.52, None, 0.51],
    ("d", "once"): [0.7],
    ("d", "broken"): [None, None],
}
NASTY = "=1+<b>_a_|&amp;%[x](y)$z$\\*~#"


def table_rows(markdown):
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)
    rows = re.findall(r"<tr>(.*?)</tr>", page, re.DOTALL)
    return [re.findall(r"<t[dh][^>]*>(.*?)</t[dh]>", row) for row in rows]


@pytest.fixture
def out(tmp_path):
    return fake_store(tmp_path, SCORES)


def test_the_table_marks_the_best_the_worse_and_the_undecided(out):
    load_results(out).report()
    markdown = (out / "report.md").read_text()
    assert {row[0]: (row[1], *row[-2:]) for row in table_rows(markdown)[1:6]} == {
        "top/k": ("<strong>0.910 ± 0.010</strong>", "1.0 s", "3"),
        "close/k": ("0.900 ± 0.026 ?", "2.0 s", "3"),
        "low/k": ("0.510 ± 0.010 ↓", "3.0 s", "3 of 4"),
        "once/k": ("0.700 ?", "4.0 s", "1"),
        "broken/k": ("failed", "–", "0 of 2"),
    }
    assert "broken/k, seeds 0, 1: failed: it broke" in markdown
    assert re.search(r"top/k and close/k are not separated.*about \d+ seeds", markdown)
    assert all((out / link).is_file() for link in re.findall(r"\]\((.*?)\)", markdown))
    summary = pd.read_csv(out / "summary.csv", index_col="method")
    assert summary.d_acc_mean["low/k"] == pytest.approx(0.51) and np.isnan(
        summary.d_acc_mean["broken/k"]
    )


def marks(out, **options):
    load_results(out).report("md", metrics="acc", **options)
    rows = table_rows((out / "report.md").read_text())
    cells = {
        row[0].split("/")[0]: re.sub("</?strong>", "", row[1]) for row in rows if len(row) == 4
    }
    return {name: cell[-1] for name, cell in cells.items() if cell[-1] in "↑↓†?"}


def test_only_what_is_shown_to_be_close_gets_the_dagger(tmp_path):
    steady = np.array([0, 0.001, 0.002])
    means = {"top": 0.946, "twin": 0.944, "middle": 0.7, "bottom": 0.3}
    scores = {("d", name): mean + steady for name, mean in means.items()}
    out = fake_store(tmp_path, scores | {("d", "wild"): [0.2, 0.65, 0.9]})
    assert marks(out) == {"twin": "†", "middle": "↓", "bottom": "↓", "wild": "?"}
    assert marks(out, baseline="middle") == {"top": "↑", "twin": "↑", "bottom": "↓", "wild": "?"}
    assert marks(out, margin=0.3)["middle"] == "†"


def test_marks_are_corrected_over_the_comparisons_with_the_best_alone(tmp_path):
    top, rival = [0.90, 0.91, 0.92], [0.845, 0.855, 0.865]
    scores = {("d", "top"): top} | {("d", f"rival{n}"): rival for n in range(9)}
    p = stats.ttest_ind(top, rival, equal_var=False).pvalue
    assert 9 * p < 0.05 < 45 * p
    out = fake_store(tmp_path, scores)
    assert set(marks(out).values()) == {"↓"}
    load_results(out).report("csv")
    tests = pd.read_csv(out / "tests.csv").query("metric == 'acc'")
    assert len(tests) == 45 and tests.p_holm.min() == pytest.approx(45 * p)


def test_tests_csv_matches_scipy_with_holm_over_one_column(out):
    load_results(out).report("csv")
    tests = (
        pd.read_csv(out / "tests.csv").query("metric == 'acc'").set_index(["method_a", "method_b"])
    )
    expected = stats.ttest_ind([0.5, 0.52, 0.51], SCORES["d", "top"], equal_var=False).pvalue
    assert len(tests) == 6
    assert tests.loc["low/k", "top/k"][["p_value", "p_holm"]].tolist() == pytest.approx(
        [expected, 3 * expected]
    )
    assert (
        np.isnan(tests.p_value["once/k", "top/k"])
        and "not testable" in tests.note["once/k", "top/k"]
    )


def test_a_baseline_and_a_paired_test(out):
    assert "Against top/k" in load_results(out).report(
        "csv", baseline="top", test="paired", metrics="acc"
    )
    tests = pd.read_csv(out / "tests.csv").set_index("method_a")
    assert len(tests) == 6
    tests = tests.query("method_b == 'top/k'")
    assert len(tests) == 3
    assert tests.p_value["close/k"] == pytest.approx(
        stats.ttest_rel(SCORES["d", "close"], SCORES["d", "top"]).pvalue
    )


def test_best_shows_one_seed_and_says_that_labels_chose_it(out):
    text = load_results(out).report("csv", aggregate="best")
    assert re.search(r"close/k +0.930 \* +0.070", text) and "chosen by the labels" in text
    assert "3; seed 1 shown" in text and "0.930 (seed 1, the best of 3 by ACC)" in text
    assert "by the means of all seeds" in text and not set("↑↓†?") & set(text)


@pytest.mark.parametrize(
    "options", [{"metrics": "ac"}, {"format": "htm"}, {"baseline": "tp/k"}, {"test": "pared"}]
)
def test_misspelt_options(out, options):
    with pytest.raises(InputError, match="Did you mean"):
        load_results(out).report(**options)


def test_three_data_sets_get_mean_ranks(tmp_path):
    scores = {(d, e): [v, v + 0.01] for d in "xyz" for e, v in (("a", 0.9), ("b", 0.5), ("c", 0.1))}
    text = load_results(fake_store(tmp_path, scores)).report()
    assert re.search(r"by permutation\): p = 0.02", text) and re.search(r"a/k +1.00", text)
    assert (tmp_path / "figures/ranks-1.png").is_file()


def test_published_figures_and_claims_stand_apart_from_measured_ones(cli):
    Path("paper.csv").write_text("method,dataset,metric,value\nTheirs,blobs.npz,acc,0.123\n")
    Path("e.toml").write_text(
        """
        encoders = ["toys:Noisy[noise=0|2]"]
        clusterers = ["toys:Nearest"]
        claims = [{better = "toys:Noisy[noise=2]/toys:Nearest", than = "toys:Noisy[noise=0]/toys:Nearest"}]
        paper = {source = "A paper", figures = "paper.csv", rows = {"toys:Noisy[noise=0]/toys:Nearest" = "Theirs"}}
        """
    )
    text = cli("run", "e.toml", "--datasets", "blobs.npz").stdout
    assert re.search(r"\(Theirs\) +1.000 +0.123", text) and "the reverse holds" in text
    assert "0.123" not in Path("results/summary.csv").read_text()


def test_deterministic_methods_are_one_measurement_that_the_bootstrap_can_compare(tmp_path):
    true = np.arange(500) % 2
    good, poor = true ^ (np.arange(500) < 40), true ^ (np.arange(500) < 120)
    rows = {"good": good, "twin": good, "poor": poor, "near": good ^ (np.arange(500) > 496)}
    runs = [
        made_run(name, seed, labels, deterministic=True)
        for name, labels in rows.items()
        for seed in range(2)
    ]
    results = made_results(tmp_path, runs, true)
    results.report("csv")
    summary = pd.read_csv(tmp_path / "summary.csv")
    assert set(summary.d_seeds) == {1} and summary.d_acc_std.isna().all()
    assert marks(tmp_path, baseline="good") == {"twin": "?", "poor": "?", "near": "?"}
    assert marks(tmp_path, baseline="good", test="bootstrap") == {
        "twin": "†",
        "poor": "↓",
        "near": "?",
    }


def test_no_time_is_averaged_across_hardware(tmp_path):
    cpu = {"cpu": "Slow", "cores": 2}
    runs = [
        made_run("net", seed, cluster_seconds=seconds, environment={"hardware": hardware})
        for seed, (seconds, hardware) in enumerate(
            [(50, cpu), (70, cpu), (2, cpu | {"gpu": "Fast"})]
        )
    ]
    text = " ".join(made_results(tmp_path, runs).report("csv").split())
    assert "60.0 s (M1), 2.0 s (M2)" in text and "(M2) Slow and Fast, 2 cores." in text
    assert pd.read_csv(tmp_path / "summary.csv").d_seconds.isna().all()


def test_a_label_free_metric_is_shown_for_labelled_data_and_no_seed_is_dropped_quietly(tmp_path):
    runs = [made_run("a", seed, scores=s) for seed, s in enumerate([{"silhouette": 0.25}, {}])]
    text = made_results(tmp_path, runs).report("csv", metrics="silhouette")
    assert "0.250 (1 of 2 seeds)" in text and "NMI" not in text


def test_plugin_metrics_never_see_unlabelled_images(tmp_path, monkeypatch):
    monkeypatch.setattr(scoring, "is_known", lambda name: True)
    monkeypatch.setattr(
        scoring.Registry, "metric", lambda self, name: lambda true, found: len(true) + true.min()
    )
    results = made_results(tmp_path, [made_run("a", 0)], np.r_[TRUE[:-5], [-1] * 5])
    results.report("csv", metrics="count")
    assert pd.read_csv(tmp_path / "runs.csv")["count"].tolist() == [len(TRUE) - 5]


def test_feature_tables_remarks_and_end_to_end_rows(tmp_path):
    runs = [made_run("", 0, clusterer="iic"), made_run("pca", 0, name="Ours")]
    info = {"shape": (12,), "n_unlabelled": 5, "remarks": ["The column id was passed over."]}
    text = made_results(tmp_path, runs, **info).report("csv")
    assert "60 rows of 12 features, 3 classes (5 unlabelled rows" in text
    assert "d: The column id was passed over." in text
    assert pd.read_csv(tmp_path / "runs.csv").method.tolist() == ["Ours", "iic"]


def test_a_lone_carriage_return_stays_in_its_cell():
    assert csv_text(["a", "b"], [["x\ry", 1]]) == 'a,b\n"x\ry",1\n'


@pytest.fixture
def nasty(tmp_path):
    out = fake_store(
        tmp_path,
        {(NASTY, NASTY): [0.5, 0.6], (NASTY, "[猫]\x1b[2J"): [0.7, 0.8, None]},
        (NASTY, "</table>"),
    )
    return out, load_results(out).report("md,csv,tex")


def test_text_stays_text(nasty):
    out, terminal = nasty
    assert f"{NASTY}/k" in terminal and "\x1b" not in terminal
    header, first, _ = table_rows((out / "report.md").read_text())
    assert (header[1], first[0]) == (html.escape(f"{NASTY} ACC"), html.escape(f"{NASTY}/k"))
    for name in ("runs", "summary", "tests"):
        with (out / f"{name}.csv").open() as file:
            assert not any(cell.startswith("=") for row in csv.reader(file) for cell in row)
    assert (
        r"=1+\textless{}b\textgreater{}\_a\_\textbar{}\&amp;\%{[}x{]}"
        in (out / "table.tex").read_text()
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_report_compiles(nasty):
    subprocess.run(
        ["pdflatex", "-halt-on-error", "report.tex"],
        cwd=nasty[0],
        check=True,
        stdin=subprocess.DEVNULL,
    )
    assert (nasty[0] / "report.pdf").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("store", "statuses"),
    [("format-1", ["ok", "ok", "failed", "failed"]), ("format-2", ["ok"] * 4)],
)
def test_a_released_store_opens_whole(tmp_path, store, statuses):
    results = load_results(Path(__file__).with_name(store))
    results.report("csv,html", tmp_path)
    assert results.frame.status.tolist() == statuses and not results.damaged
    true = results.stores[0].dataset_arrays(results.runs[0].data)["labels"]
    scores = score(true, results.labels(results.runs[0]))
    assert scores == pytest.approx({name: results.runs[0].scores[name] for name in scores})


def test_a_terminal_that_lacks_a_character_still_gets_the_table(cli, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "\\xb1" in cli("run", "--datasets", "blobs.npz", "--encoders", "raw").stdout
