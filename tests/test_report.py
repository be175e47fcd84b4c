import csv
import html
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import fake_store
from markdown_it import MarkdownIt
from scipy import stats

from clusterbench import InputError, load_results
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


def test_the_table_marks_the_best_the_tied_and_the_untestable(out):
    load_results(out).report()
    markdown = (out / "report.md").read_text()
    assert {row[0]: (row[1], *row[-2:]) for row in table_rows(markdown)[1:]} == {
        "top/k": ("<strong>0.910 ± 0.010</strong>", "1.0 s", "3"),
        "close/k": ("0.900 ± 0.026 †", "2.0 s", "3"),
        "low/k": ("0.510 ± 0.010", "3.0 s", "3 of 4"),
        "once/k": ("0.700 ‡", "4.0 s", "1"),
        "broken/k": ("failed", "–", "0 of 2"),
    }
    assert "broken/k, seeds 0, 1: failed: it broke" in markdown
    assert re.search(r"top/k and close/k are not separated.*about \d+ seeds", markdown)
    assert all((out / link).is_file() for link in re.findall(r"\]\((.*?)\)", markdown))
    summary = pd.read_csv(out / "summary.csv", index_col="method")
    assert summary.d_acc_mean["low/k"] == pytest.approx(0.51) and np.isnan(
        summary.d_acc_mean["broken/k"]
    )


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
    assert set(tests.method_b) == {"top/k"}
    assert tests.p_value["close/k"] == pytest.approx(
        stats.ttest_rel(SCORES["d", "close"], SCORES["d", "top"]).pvalue
    )


def test_best_shows_one_seed_and_says_that_labels_chose_it(out):
    text = load_results(out).report("csv", aggregate="best")
    assert re.search(r"close/k +0.930 \* +0.070", text) and "chosen by the labels" in text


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


@pytest.fixture
def nasty(tmp_path):
    out = fake_store(
        tmp_path,
        {(NASTY, NASTY): [0.5, 0.6], (NASTY, "[猫]\x1b[2J"): [0.7, 0.8, None]},
        (NASTY, "</table>"),
    )
    return out, load_results(out).report("md,csv,tex,html")


def test_text_stays_text(nasty):
    out, terminal = nasty
    assert f"{NASTY}/k" in terminal and "\x1b" not in terminal
    header, first, _ = table_rows((out / "report.md").read_text())
    assert (header[1], first[0]) == (html.escape(f"{NASTY} ACC"), html.escape(f"{NASTY}/k"))
    page = (out / "report.html").read_text()
    assert NASTY not in page and f"<th>{html.escape(NASTY)}</th>" in page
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


PROBE = """<script>onload = () => {
  const names = () => [...document.querySelectorAll(".sortable tbody td:first-child")].map(c => c.textContent);
  const button = document.querySelectorAll(".sortable button")[1];
  button.click(); const down = names(); button.click();
  const count = s => document.querySelectorAll(s).length;
  document.title = JSON.stringify([down, names(), [...document.images].every(i => i.naturalWidth),
    [".confusion", "polyline", ".reconstructions", "path[stroke]", ".sheet i", ".sheet i[title]"].map(s => count(s) > 0)]);
}</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_page_works_in_a_browser_after_the_cache_and_data_are_gone(cli):
    cli(
        "run",
        "--datasets",
        "blobs.npz",
        "--encoders",
        "toys:Noisy[noise=9],cae[steps=200]",
        "--seeds",
        2,
    )
    shutil.rmtree("results/cache")
    os.remove("blobs.npz")
    cli("report", "--format", "html")
    page = Path("results/report.html").read_text()
    assert not re.search(r'(src="|href="|url\()(?!data:)', page)
    Path("probe.html").write_text(page + PROBE)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync dump-dom"
    command = [
        "chromium",
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={Path('profile').resolve()}",
    ]
    command += ["--no-sandbox"] * (os.geteuid() == 0)
    dom = subprocess.run(
        [*command, Path("probe.html").resolve().as_uri()],
        capture_output=True,
        text=True,
        timeout=90,
    ).stdout
    good, bad = '"cae[steps=200]/kmeans"', '"toys:Noisy[noise=9]/kmeans"'
    assert f"<title>[[{good},{bad}],[{bad},{good}],true,[{','.join(['true'] * 6)}]]</title>" in dom


def test_a_store_of_format_1_opens_whole(tmp_path):
    results = load_results(Path(__file__).with_name("format-1"))
    results.report("csv,html", tmp_path)
    assert results.frame.status.tolist() == ["ok", "ok", "failed", "failed"] and not results.damaged
    true = results.stores[0].dataset_arrays(results.runs[0].data)["labels"]
    assert score(true, results.labels(results.runs[0])) == pytest.approx(results.runs[0].scores)
    assert 'class="reconstructions"' in (tmp_path / "report.html").read_text()


def test_a_terminal_that_lacks_a_character_still_gets_the_table(cli, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "\\xb1" in cli("run", "--datasets", "blobs.npz", "--encoders", "raw").stdout
