"""Which files a report writes, refreshes, removes and leaves alone."""

import shutil
from pathlib import Path

import pytest
from helpers import fake_store
from PIL import Image

from clusterbench import InputError, load_results
from clusterbench.data.listing import walk
from clusterbench.files.manifest import MANIFEST, Manifest
from clusterbench.report import drawing
from clusterbench.report.analysis import Analysis, Options
from clusterbench.report.charts import charts_by_name
from clusterbench.report.write import planned_names

SCORES = {("d", "top"): [0.9, 0.92], ("e", "top"): [0.5, 0.52]}


@pytest.fixture
def out(tmp_path):
    return fake_store(tmp_path / "results", SCORES)


@pytest.fixture
def drawn(monkeypatch):
    """The charts that get drawn, by a stand-in that is quicker than matplotlib."""
    charts = []

    def draw(chart, path, keywords):
        charts.append(chart)
        path.write_text(keywords)

    monkeypatch.setattr(drawing, "draw", draw)
    return charts


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["report.md", "runs.csv", "figures/scores-1.png"])
@pytest.mark.parametrize("was_ours", [False, True])
def test_a_strangers_or_edited_file_is_refused_and_named(out, drawn, name, was_ours):
    if was_ours:
        load_results(out).report()
    elif "/" in name:
        name = "figures/clusterbench/scores-1.png"
    (out / name).parent.mkdir(parents=True, exist_ok=True)
    with (out / name).open("a") as file:
        file.write("mine")
    before = contents(out)
    with pytest.raises(InputError, match=name):
        load_results(out).report()
    assert contents(out) == before
    if was_ours or "/" not in name:
        with pytest.raises(InputError, match=name):
            Manifest(out).require_free(planned_names(out))


def test_a_rerun_refreshes_the_formats_that_the_folder_has(out, drawn):
    load_results(out).report("html,tex")
    fake_store(out, SCORES | {("d", "newcomer"): [0.1, 0.2]})
    assert {"report.html", "table.tex", "report.md"} <= set(planned_names(out))
    load_results(out).report()
    for name in ("report.html", "table.tex", "report.tex", "report.md", "runs.csv"):
        assert "newcomer" in (out / name).read_text()
    (out / "report.html").unlink()
    load_results(out).report()
    assert not (out / "report.html").exists()


def test_a_strangers_page_is_no_format_of_ours(out, drawn):
    (out / "report.html").write_text("mine")
    load_results(out).report()
    assert (out / "report.html").read_text() == "mine" and "report.html" not in planned_names(out)


def test_a_superseded_figure_goes_but_the_users_stays(out, drawn):
    load_results(out).report()
    (out / "figures/mine.png").write_text("mine")
    load_results(out).report(datasets="d")
    assert {path.name for path in out.glob("figures/*.png")} == {"scores-1.png", "mine.png"}
    assert len(drawn) == 2


def test_a_class_named_figures_reads_as_before(out, drawn):
    (out / "figures").mkdir()
    (out / "figures/photo.png").write_text("a photo")
    load_results(out).report()
    assert [Path(path).name for path in walk(str(out)) if "figures" in Path(path).parts] == [
        "photo.png"
    ]
    assert "(figures/clusterbench/scores-1.png)" in (out / "report.md").read_text()
    assert (out / "figures/clusterbench/scores-1.png").is_file()


def test_a_report_from_before_manifests_is_kept_as_a_copy(out, drawn):
    load_results(out).report()
    (out / MANIFEST).unlink()
    edited = (out / "report.md").read_text() + "My remark."
    (out / "report.md").write_text(edited)
    (out / "report.html").write_text("mine")
    Manifest(out).require_free(planned_names(out))
    load_results(out).report()
    load_results(out).report()
    assert (out / "earlier-report/report.md").read_text() == edited
    assert "My remark." not in (out / "report.md").read_text()
    assert (out / "report.html").read_text() == "mine"


def test_an_ablation_is_drawn_once_and_linked_in_every_format(tmp_path, monkeypatch):
    means = {2: 0.3, 64: 0.8, 8: 0.6}
    fake_store(tmp_path, {("d", f"pca[n={n}]"): [v - 0.01, v + 0.01] for n, v in means.items()})
    results = load_results(tmp_path)
    chart = charts_by_name(Analysis(results, Options(percent=True)))["sweep-1"]
    ((_, points),) = chart.series
    assert chart.scale == "log" and [point.x for point in points] == [2, 8, 64]
    assert points[1].interval == pytest.approx((60 - 12.706, 60 + 12.706), abs=1e-3)  # t, 1 df

    results.report("md,tex,html")
    for name, link in (("md", "sweep-1.png"), ("tex", "sweep-1.pdf"), ("html", 'chart="sweep-1"')):
        assert link in (tmp_path / f"report.{name}").read_text()
    with Image.open(tmp_path / "figures/sweep-1.png") as picture:
        assert picture.width > 400
    monkeypatch.delattr(drawing, "draw")
    results.report()
    shutil.rmtree(tmp_path / "figures")
    with pytest.raises(ImportError):
        results.report()
