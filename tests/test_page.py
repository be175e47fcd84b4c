"""The reader's jobs, done in a browser."""

import datetime
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from browser import chromium, visit, wait_for  # noqa: F401
from helpers import fake_store
from PIL import Image
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

from clusterbench import load_results
from clusterbench.pages.render import picture_address
from clusterbench.report.confusion import MOST_ROWS, labelled_clusters
from clusterbench.scores.metrics import score
from clusterbench.store.folder import Store
from clusterbench.store.records import DatasetInfo, ExperimentInfo, Run, StepPictures

# ruff: noqa: F811
NASTY = "</script><!--<img src=x onerror=alert(1)>\"'&amp;{{7*7}}"
# 20 zeros, 40 ones, 10 nines, and 10 images without a label.
TRUE = np.repeat([0, 1, 2, -1], [20, 40, 10, 10])
GOOD = np.repeat([2, 0, 1, 1], [20, 40, 10, 10])
# The nines join the zeros, and the ones split, so ACC matches "9" with a cluster that has no nine.
MERGED = np.repeat([7, 5, 2, 7, 5], [20, 24, 16, 10, 10])
COMMAND = "clusterbench run --datasets /home/me/photos/digits"


def spoiled(labels, count):
    return np.concatenate([np.full(count, labels[20]), labels[count:]])


def add_dataset(store, name, methods, true=TRUE, class_names=("0", "1", "9"), shape=(8, 8, 1)):
    """`methods` has each encoder's predictions for each seed; None is a failed run."""
    key, count = name.encode().hex()[:30], len(true)
    arrays = {"indices": np.arange(count)} | ({"labels": true} if class_names else {})
    if len(shape) == 3:  # each class has its own shade
        arrays["previews"] = (np.ones((count, *shape)).T * (true + 1) * 80).T.astype(np.uint8)
    sizes = {"n_images": count, "n_train": count, "shape": shape, "is_split": False}
    store.save_dataset(key, DatasetInfo(**sizes, class_names=class_names, skipped=[]), arrays)
    points = np.random.default_rng(0).integers(0, 1000, (count, 2)).tolist()
    pictures = StepPictures(
        losses={"epoch": [(1, 4.0), (2, 2.0), (3, 1.5)]},
        reconstructions=picture_address(Image.new("L", (80, 16)), "png").split(",")[1],
        map=points,
    )
    store.save_pictures(key, pictures)
    for number, (encoder, seeds) in enumerate(methods.items()):
        steps = {"good": ["branch", "good"], "": ["k"]}.get(encoder, [encoder])
        for seed, labels in enumerate(seeds):
            outcome = {"status": "failed", "error": NASTY, "traceback": "File mine.py, line 3"}
            if labels is not None:
                known = true >= 0
                scores = score(true[known], labels[known]) if class_names else {"silhouette": 0.5}
                outcome = {"status": "ok", "scores": scores, "steps": dict.fromkeys(steps, key)}
            run = Run(
                **{"id": f"{key}{number:03x}{seed:x}", "version": f"{number:x}", "seed": seed},
                **{"dataset": name, "data": key, "encoder": encoder, "clusterer": "k"},
                **{"budget": "quick", "protocol": "all", "limit": None, "n_clusters": None},
                params={label: {"width": 3} for label in ["k", *reversed(steps)]},
                cluster_seconds=1 + number,
                finished_at=0,
                **outcome,
            )
            store.save_run(run, labels)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("page"))
    store.create()
    methods = {
        "merges": [spoiled(MERGED, 1), MERGED, np.where(np.arange(80) == 44, 5, MERGED)],
        "good": [spoiled(GOOD, count) for count in (1, 0, 2)],
        "erratic": [GOOD, MERGED, None],
        "": [spoiled(GOOD, count) for count in (8, 9, 10)],
        NASTY: [None],
    }
    add_dataset(store, "/home/me/photos/digits", methods)
    noisy = np.where(TRUE == 2, -1, GOOD)
    add_dataset(store, "table", {"good": [GOOD], NASTY: [noisy]}, TRUE, (NASTY, "b", "c"), (5,))
    add_dataset(store, "no labels", {"good": [GOOD, GOOD], "merges": [noisy]}, class_names=())
    many = np.arange(300) % 100
    sweep = {f"pca[n={n}]": [many // n, (many + 1) // n] for n in (2, 4, 16)}
    add_dataset(store, "many", sweep, many, [f"class {n}" for n in range(100)], (32, 32, 3))
    empty = {name: [] for name in ("notes", "claims", "datasets", "methods", "versions")}
    store.save_experiment(
        ExperimentInfo(**empty, started_at=0, command=COMMAND, title="", metrics=None, paper=None)
    )
    load_results(store.out).report("html")
    return store.out


def open_method(page, dataset, name):
    page.locator(f"#scores-{dataset}").get_by_role("link", name=name, exact=True).click()
    wait_for(page, "() => document.activeElement.matches('.method[open] > summary')")
    return page.locator(".method:focus-within").element_handle()


def texts(within, selector):
    return within.eval_on_selector_all(selector, "found => found.map(each => each.textContent)")


def test_which_is_best_how_sure_and_how_to_get_it_again(visit, folder):
    page = visit(folder / "report.html")
    card = page.locator("#summary .card").first
    assert card.bounding_box()["y"] < 300 and card.locator("h3").inner_text() == "digits"
    assert re.search(
        r"0.986 ACC good/k From the mean of 3 seeds.* 1 undecided erratic/k .* 2 worse k 0.871",
        " ".join(card.inner_text().split()),
    )
    assert "2 of 24 runs failed" in page.inner_text("#summary")
    assert datetime.date.fromisoformat(page.inner_text("header time")[:10]).year >= 2025
    assert list(map(shlex.split, page.inner_text("#commands").splitlines())) == [
        [*COMMAND.split(), "--out", str(folder)],
        ["clusterbench", "report", str(folder), "--format", "html"],
    ]
    assert page.evaluate("all('a').filter(a => !/^#versus-/.test(a.hash) && !one(a.hash))") == []
    assert {"n (log scale)", "2", "4", "16"} <= set(texts(page, "[data-chart=sweep-1] text"))


def test_what_a_method_confuses(visit, folder):
    page = visit(folder / "report.html")
    method = open_method(page, 0, "merges/k")
    assert "seed 1, the median of 3" in method.inner_text()
    assert texts(method, ".facts dd")[:2] == ["0.629 ± 0.014 ↓", "worse"]
    assert texts(method, ".confusion thead th") == [
        *("Cluster, and what it holds", "True class"),
        *("A: mostly “0”", "B: mostly “1”", "C: mostly “1”"),
    ]
    assert texts(method, ".confusion tbody td") == ["20", "", "", "", "24", "16", "10", "", ""]
    assert texts(method, ".matched") == ["20", "24"]
    assert "10 of 70 labelled images (14%) are strays" in method.inner_text()
    assert "“9” with “0”: 10 of the 10 images" in method.inner_text()
    assert texts(method, ".cluster figcaption") == [
        "Cluster A 30 images: 67% “0”, 33% “9”; 10 strays.",
        "Cluster B 34 images, 10 of them unlabelled: 100% “1”; 0 strays.",
        "Cluster C 16 images: 100% “1”; 0 strays.",
    ]

    for _ in range(3):  # past the link and the matrix
        page.keyboard.press("Tab")
    page.keyboard.press("Space")
    assert texts(method, ".tile") == ["9"] * 10
    method.query_selector(".tile i").screenshot(path=folder / "tile.png")
    with Image.open(folder / "tile.png") as tile:
        assert tile.getpixel((25, 25))[:3] == (240, 240, 240)  # the shade of a nine

    training = open_method(page, 0, "good/k")
    assert "good works on the features of branch" in training.inner_text()
    assert {"epoch", "Training loss", "1", "3", "4"} <= set(
        texts(training, "svg[aria-label='Loss of good by epoch'] text")
    )


def test_how_two_methods_differ(visit, folder):
    page = visit(folder / "report.html")
    page.get_by_label("First method").select_option(label="merges/k")
    page.get_by_label("Second method").select_option(label="good/k")
    assert page.inner_text(".answer") == "digits: merges/k is worse than good/k on ACC."
    # Both have a deviation of 1/70, so the interval is t(4) * sqrt(2/3) / 70 = 0.032 each way.
    assert texts(page, ".differences tbody tr:first-child td")[:5] == [
        *("0.629", "0.986", "−0.357", "worse", "−0.390\xa0to\xa0−0.325")
    ]
    left, right = (each.bounding_box() for each in page.locator("#versus .confusion").all())
    assert left["y"] == right["y"] and left["x"] + left["width"] < right["x"]
    page.reload()
    assert "merges/k is worse" in page.inner_text(".answer")
    page.get_by_label("First method").select_option(label="erratic/k")
    assert "not a tie" in page.inner_text(".answer")
    page.get_by_label("First method").select_option(label=f"{NASTY}/k")
    assert page.inner_text(".answer") == f"digits: {NASTY}/k has no ACC here."


def test_every_kind_of_data_and_row_opens_and_text_stays_text(visit, folder):
    page = visit(folder / "report.html")
    page.evaluate("all('.method').forEach(each => { each.open = true; fillMethod(each) })")
    page.evaluate("REPORT.datasets.forEach((_, number) => showVersus(number, 0, 1))")
    by_title = {
        page.inner_text(f"#methods-{n} h3"): page.locator(f"#methods-{n}") for n in range(4)
    }
    digits, table, unlabelled, many = (
        by_title[name] for name in ("digits", "table", "no labels", "many")
    )
    assert f"seed 0, failed: {NASTY}" in digits.inner_text() and "mine.py" in digits.inner_text()
    assert digits.locator("svg[aria-label='Loss of k by epoch']").count() == 1
    assert "10 rows are left as noise" in table.inner_text() and not table.locator(".tile").count()
    assert f"100% “{NASTY}”" in table.inner_text()
    assert unlabelled.locator(".tile").count() and not unlabelled.locator(".stray").count()
    assert f"the {MOST_ROWS} of 100 classes" in many.inner_text()
    assert not page.locator("img:not(.reconstructions)").count()
    assert not re.search(r"\b(undefined|NaN|null|false|object Object)\b", page.inner_text("body"))


def test_it_fits_a_phone_and_a_wide_screen(visit, folder):
    page = visit(folder / "report.html", width=390, height=700)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    sizes = "all('svg text').filter(t => t.textContent).map(t => t.getBoundingClientRect().height)"
    assert min(page.evaluate(sizes)) >= 10
    page.eval_on_selector("#scores-0 .scroll", "box => box.scrollLeft = 1000")
    name, last = (
        page.locator(f"#row-0-0 > :{end}-child").bounding_box() for end in ("first", "last")
    )
    assert name["x"] >= 0 and last["x"] + last["width"] <= 390
    page.get_by_text("Contents", exact=True).click()
    page.get_by_role("link", name="How do two differ?").click()
    assert 0 < page.locator("#versus h2").bounding_box()["y"] < 100

    page.set_viewport_size({"width": 1920, "height": 1000})
    wait_for(page, "() => one('[data-chart] svg').clientWidth > 600")
    assert page.evaluate("all('.scroll').every(box => box.scrollWidth <= box.clientWidth)")


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler")
def test_printing_keeps_the_tables_and_pictures(visit, folder):
    page, pdf = visit(folder / "report.html"), folder / "report.pdf"
    figures = texts(page, "#scores-0 td[data-value]")
    page.pdf(path=pdf, format="A4")
    text = subprocess.check_output(["pdftotext", "-raw", pdf, "-"], text=True)
    assert figures and all("".join(each.split()) in "".join(text.split()) for each in figures)
    pictures = subprocess.check_output(["pdfimages", "-list", pdf], text=True)
    assert len(re.findall(r"image +8 +8 ", pictures)) >= page.locator(".tile").count() > 0


def test_the_best_seed_is_pictured_and_intervals_sort_as_numbers(visit, folder, tmp_path):
    options = {"aggregate": "best", "baseline": "merges/k", "rename": {"good/k": "Ours (λ=1)"}}
    load_results(folder).report("html", tmp_path, datasets="digits", percent=True, **options)
    page = visit(tmp_path / "report.html")
    method = open_method(page, 0, "Ours (λ=1)")
    assert "seed 1, the best of 3" in method.inner_text() and "0 of 70" in method.inner_text()
    assert texts(method, ".facts dd")[0] == "100.0"
    assert "Ring: the best seed" in page.inner_text("[data-chart=scores-1]")
    assert shlex.split(page.inner_text("#commands").splitlines()[-1])[5:] == [
        *("--out", str(tmp_path)),
        *("--aggregate", "best", "--baseline", "merges/k", "--rename", "good/k=Ours (λ=1)"),
        *("--datasets", "digits", "--percent"),
    ]
    page.locator("#analysis-1").get_by_role("button", name="95% interval").press("Enter")
    lows = [float(text.split()[0]) for text in texts(page, "#analysis-1 td:nth-child(5)")]
    assert lows == sorted(lows, reverse=True) and lows[0] > 0 > lows[-1]


def test_many_methods_keep_their_headings_and_are_drawn_on_demand(visit, tmp_path):
    fake_store(tmp_path, {("d", f"m{n}"): [1 - n / 100, 0.999 - n / 100] for n in range(60)})
    load_results(tmp_path).report("html")
    page = visit(tmp_path / "report.html")
    assert page.locator(".method .confusion").count() == 1
    page.locator("#row-0-59").scroll_into_view_if_needed()
    heading, box = (page.locator(f"#scores-0 {s}").first.bounding_box() for s in ("th", ".scroll"))
    assert heading["y"] == pytest.approx(box["y"], abs=1)
    assert "Classes by clusters" in open_method(page, 0, "m59/k").inner_text()


def test_a_store_of_format_1_has_its_pictures(visit, tmp_path):
    load_results(Path(__file__).with_name("format-1")).report("html", tmp_path)
    page = visit(tmp_path / "report.html")
    assert page.locator(".method .tile").count()
    assert page.eval_on_selector(".method .reconstructions", "picture => picture.naturalWidth")


@pytest.mark.parametrize("seed", range(20))
def test_hits_and_strays_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    n_classes, n_clusters = rng.integers(1, 60, 2)
    true, predicted = rng.integers(-1, n_classes, 200), rng.integers(-1, n_clusters, 200)
    clusters, confusion = labelled_clusters(true, predicted, n_classes + 1)
    counted = (true >= 0) & (predicted >= 0)
    table = contingency_matrix(true[counted], predicted[counted])
    assert sum(confusion.hits) == table[linear_sum_assignment(-table)].sum()
    assert confusion.strays == table.sum() - table.max(axis=0).sum()
    assert sum(cluster.size for cluster in clusters) == 200
    matrix = confusion.matrix
    for label, counts, matched in zip(matrix.rows, matrix.counts, matrix.matched):
        assert counts == [np.sum((true == label) & (predicted == c.number)) for c in matrix.columns]
        assert confusion.hits[label] == (0 if matched is None else counts[matched])
