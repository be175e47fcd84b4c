"""The review page, in Chromium."""

import os
import shutil
from pathlib import Path

import pytest
from browser import chromium, visit, wait_for  # noqa: F401
from helpers import blob_images
from PIL import Image

import clusterbench

MARKUP = '<img src=x onerror=alert(1)>, "b".png'
NOT_UTF8 = os.fsdecode(b"caf\xe9 #1.png")


def sort(folder):
    method = {"encoder": "raw", "clusterer": "fast-kmeans", "n_clusters": 3, "debug": True}
    return clusterbench.cluster(folder / "photos", folder / "out", quiet=True, **method)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Groups of 150, 8 and 7 images, each twice as wide as it is high."""
    folder = tmp_path_factory.mktemp("review")
    (folder / "photos").mkdir()
    images, kinds = blob_images(450, (16, 32, 3))
    for index, (image, kind) in enumerate(zip(images, kinds)):
        name = {1: MARKUP, 2: NOT_UTF8}.get(index, f"{kind}-{index}.png")
        if kind == 0 or index < 22:
            Image.fromarray(image).save(folder / "photos" / name)
    shutil.copy(folder / "photos/1-4.png", folder / "photos/z-copy.png")
    return folder, sort(folder).frame


def files_in(page, within="main"):
    return page.locator(f"{within} .file").all_inner_texts()


def save(page, path):
    with page.expect_download() as download:
        page.keyboard.press("Control+s")
    download.value.save_as(path)


def test_each_view_shows_its_images_at_phone_width(visit, folder, tmp_path):  # noqa: F811
    place, frame = folder
    page = visit(place / "out/review.html", width=390)
    names = [Path(path).name for path in frame.sort_values("typicality", kind="stable").path]
    assert files_in(page, '[data-group="0"]') == [n for n in names[::-1] if n.startswith("0-")][:6]
    box = page.locator(".frame > span").first.bounding_box()
    assert box["width"] == pytest.approx(2 * box["height"], abs=1)
    wait_for(page, "() => document.querySelector('.tile img').naturalWidth > 0")
    for link, check in {
        "All 150 images": lambda files: len(files) == 120,
        "Odd ones out": lambda files: len(files) == 12,
        "Duplicates": lambda files: files == ["1-4.png", "z-copy.png"],
        "Map": lambda files: len(files) == 24,
    }.items():
        with page.expect_navigation():
            page.get_by_role("link", name=link).click()
        page.evaluate("new Promise(requestAnimationFrame)")
        assert check(files_in(page)) and page.evaluate("document.body.scrollWidth") <= 390
    page.get_by_label("Find a file").fill("onerror")
    assert files_in(page) == [MARKUP]
    page.get_by_label("Find a file").fill("caf")
    page.locator(".tile").dblclick()
    page.locator("#viewer div > img").wait_for()  # the original has loaded
    page.keyboard.press("Escape")
    save(page, tmp_path / "saved.csv")
    unchanged = (place / "out/assignments.csv").read_bytes().replace(b",1.0,", b",1,")
    assert (tmp_path / "saved.csv").read_bytes() == unchanged


def test_changes_by_keyboard_outlast_a_reload_and_the_next_sorting(visit, folder):  # noqa: F811
    place, frame = folder
    page = visit(place / "out/review.html")

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    page.get_by_label("Name of Group 0").focus()
    page.keyboard.type('=cats, "big"')
    moved = files_in(page, '[data-group="0"]')[1:3]
    press("Tab", "Tab", "Tab", "ArrowRight", "Shift+ArrowRight", "m")
    page.keyboard.type("owls")
    press("Enter", "m", "1", "Enter", "Control+z")
    assert files_in(page, '[data-group="3"]') == moved
    page.get_by_label("Merge Group 2 into").focus()
    press("Enter", "1", "Enter")
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    save(page, place / "out/assignments.csv")

    after = sort(place)
    is_moved = frame.path.map(lambda path: Path(path).name in moved)
    assert after.frame.cluster.tolist() == frame.cluster.replace(2, 1).mask(is_moved, 3).tolist()
    assert after.names == {0: '=cats, "big"', 3: "owls"}
