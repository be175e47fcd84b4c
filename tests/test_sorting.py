"""`cluster` from start to end."""

import csv
import errno
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import accuracy, blob_images
from PIL import Image

import clusterbench
from clusterbench.sorting import outputs
from clusterbench.sorting.ledger import LEDGER, Ledger

IMAGES, KINDS = blob_images(48, (24, 24, 3), classes=4)
TABLE = Path("out/assignments.csv")


def add_photos(indices, folder="photos"):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for index in indices:
        Image.fromarray(IMAGES[index]).save(f"{folder}/={KINDS[index]}-{index}.png")


@pytest.fixture
def photos(project):
    """Six of each of the first three kinds."""
    add_photos(index for index in range(24) if KINDS[index] < 3)
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path("photos").iterdir()}


def sort(images="photos", out="out", **options):
    method = {"encoder": "raw", "clusterer": "fast-kmeans", "n_clusters": 3}
    return clusterbench.cluster(images, out, quiet=True, debug=True, **method | options)


def by_file(sorting, column="cluster"):
    return {Path(path).name: x for path, x in zip(sorting.frame.path, sorting.frame[column])}


def edit(changes):
    """Saves the table as a continental spreadsheet does."""
    table = pd.read_csv(TABLE, dtype=object)
    for (file, column), value in changes.items():
        table.loc[table.path.str.endswith(file), column] = str(value)
    table[::-1].to_csv(TABLE, sep=";", index=False, encoding="utf-8-sig", lineterminator="\r\n")


def test_the_scratch_recipe_finds_the_count_and_is_not_trained_again(photos):
    add_photos(index for index in range(24, 44) if KINDS[index] < 3)
    options = {"n_clusters": None, "encoder": None, "clusterer": None, "budget": "quick"}
    summary = sort(recipe="scratch", **options).summary
    assert "Using the scratch recipe" in summary and "33 images in 3 clusters" in summary
    model = Ledger.load(Path("out", LEDGER)).heading.recipe.model
    add_photos([44, 45, 46])
    sort(**options)
    table = pd.read_csv(TABLE)
    assert list(table) == ["path", "cluster", "name", "typicality", "duplicate_of"]
    assert accuracy([Path(path).name[1] for path in table.path], table.cluster) == 1
    assert Ledger.load(Path("out", LEDGER)).heading.recipe.model == model != ""
    assert len(list(Path("out/sheets").glob("*.png"))) == 3


def test_a_failing_method_exits_1_with_its_cause(cli, photos):
    assert "half finished" in cli("cluster", "photos", "--encoder", "toys:Faulty", status=1).stderr


def test_edits_outlast_renames_absences_and_additions_until_a_new_start(photos):
    first = by_file(sort(copy=True))
    zero, one, two = (first[f"={kind}-{kind}.png"] for kind in range(3))
    merged = {(name, "cluster"): one for name in first if name.startswith("=2")}
    edit(
        {("=0-0.png", "name"): "a/b", ("=0-4.png", "cluster"): 7, ("=0-4.png", "to do"): "print"}
        | merged
    )
    saved = TABLE.read_bytes()
    Path("photos/=0-4.png").rename("away.png")
    Path("photos/moved").mkdir()
    Path("photos/=2-2.png").rename("photos/moved/renamed.png")
    add_photos(range(24, 48))

    second = sort(n_clusters=None, encoder=None, clusterer=None)
    expected = {
        f"={k}-{i}.png": [zero, one, one, 8][k] for i, k in enumerate(KINDS) if k < 3 or i > 23
    }
    del expected["=0-4.png"]
    expected["renamed.png"] = expected.pop("=2-2.png")
    assert by_file(second) == expected and second.names == {zero: "a/b"} and two not in (zero, one)
    assert Path("out/earlier/assignments-1.csv").read_bytes() == saved
    copies = {
        path.relative_to("out/copies").as_posix() for path in Path("out").glob("copies/*/*.png")
    }
    assert {f"cluster-0{zero}-a-b/=0-0.png", f"cluster-0{zero}/=0-4.png"} < copies  # its last copy
    assert len(copies) == len(expected) + 1
    assert second.predict(IMAGES[[3, 2, 0]]).tolist() == [8, one, zero]
    assert second.predict(["photos/=3-27.png"]).tolist() == [8]

    Path("away.png").rename("photos/back.png")
    Image.open("photos/back.png").resize((48, 48)).save("photos/large.png")
    third = sort()
    assert by_file(third) == expected | {"back.png": 7, "large.png": 7}
    assert by_file(third, "to do")["back.png"] == "print"
    assert by_file(third, "duplicate_of")["back.png"] == os.path.abspath("photos/large.png")
    assert not Path(f"out/copies/cluster-0{zero}").exists()

    saved = TABLE.read_bytes()
    again = sort(n_clusters=5)
    assert set(again.frame.cluster) == set(range(5)) and not again.names
    assert Path("out/earlier/assignments-2.csv").read_bytes() == saved


def test_sorting_in_place_replaces_only_its_own_files(photos):
    add_photos([24], "photos/sheets")
    options = {"out": "photos", "links": True}
    sort(n_clusters=5, **options)
    Path("photos/links/cluster-00").rename("photos/links/cluster-00-keepers")
    Path("photos/links/cluster-04/mine.txt").write_text("keep")
    Path("photos/sheets/cluster-01.png").write_text("drawn on")
    kept = [
        *Path("photos/links/cluster-00-keepers").iterdir(),
        Path("photos/links/cluster-04/mine.txt"),
    ]
    Path("photos/sheets/cluster-01.png").rename("photos/sheets/cluster-01-notes.txt")

    assert len(sort(fresh=True, **options).frame) == 19
    links = [path.resolve() for path in Path("photos/links").glob("cluster-0?/*.png")]
    assert sorted(links) == sorted(
        path.resolve() for path in [*photos, Path("photos/sheets/=0-24.png")]
    )
    assert all(map(Path.exists, kept)) and not Path("photos/sheets/cluster-04.png").exists()
    assert all((p.read_bytes(), p.stat().st_mtime_ns) == before for p, before in photos.items())
    with pytest.raises(clusterbench.InputError, match="would replace the input"):
        sort("photos/links/cluster-00", **options)


def test_a_strangers_table_is_refused_before_any_work(photos):
    TABLE.parent.mkdir()
    TABLE.write_text("path,cluster\nx.jpg,1\n")
    for fresh in (False, True):
        with pytest.raises(clusterbench.InputError, match=r"would replace out.assignments\.csv"):
            sort(fresh=fresh)
    assert TABLE.read_text() == "path,cluster\nx.jpg,1\n" and not Path("out/store/runs").exists()


def test_no_edit_is_lost_to_an_interruption_or_a_late_save(photos, monkeypatch):
    sort()
    edit({("=0-0.png", "cluster"): 7})
    Path("out/sheets/cluster-00.png").write_text("drawn on")

    def interrupt(*arguments):
        raise KeyboardInterrupt

    def save_meanwhile(*arguments):
        TABLE.write_bytes(TABLE.read_bytes().replace(b";7;;", b";7;late;"))

    for action, error in [
        (interrupt, KeyboardInterrupt),
        (save_meanwhile, clusterbench.InputError),
    ]:
        with monkeypatch.context() as patch, pytest.raises(error):
            patch.setattr(outputs, "keep_last_copies", action)
            sort()
    sorting = sort()
    assert by_file(sorting)["=0-0.png"] == 7 and sorting.names == {7: "late"}
    assert Path("out/sheets/cluster-00.png").read_text() == "drawn on"


def test_awkward_names_get_every_link_and_paths_that_open(project):
    for name in ("a/x-2.png", "a/x.png", "b/x.png", "c/X.png", os.fsdecode(b"b/caf\xe9.png")):
        Path("photos", name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(IMAGES[0]).save(f"photos/{name}")
    sort(n_clusters="auto", links=True)
    with TABLE.open(errors="surrogateescape", newline="") as file:
        rows = list(csv.DictReader(file))
    links = list(Path("out/links").glob("*/*.png"))
    assert sorted(row["path"] for row in rows) == sorted(str(link.resolve()) for link in links)
    assert len({link.name.lower() for link in links}) == 5
    assert [row["duplicate_of"] for row in rows] == [""] + [rows[0]["path"]] * 4


def test_a_system_without_links_is_told_before_any_work(photos, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.EPERM, "A required privilege is not held by the client")

    monkeypatch.setattr(os, "symlink", refuse)
    with pytest.raises(clusterbench.InputError, match=r"--links: .*privilege.*--copy"):
        sort(links=True)
    assert not TABLE.exists()


def test_a_sorting_grows_from_one_image(project):
    add_photos([0])
    assert sort(n_clusters=None, encoder=None, clusterer=None).frame.cluster.tolist() == [0]
    add_photos(range(1, 48))
    grown = by_file(sort(n_clusters=None, clusterer="adaptive"))
    assert (
        accuracy([name[1] for name in grown], list(grown.values())) == 1 and grown["=0-0.png"] == 0
    )


def test_a_feature_table_is_sorted_by_its_own_columns(project):
    features = IMAGES.reshape(48, -1)[:, :20] * 1000.0
    np.savez("table.npz", features=features[[*range(40), 0]])
    sorting = clusterbench.cluster("table.npz", "out", n_clusters=4, quiet=True, debug=True)
    assert accuracy(KINDS[:40], sorting.frame.cluster[:40]) == 1
    assert sorting.frame.duplicate_of.tolist() == [""] * 40 + ["table.npz#0"]
    assert sorting.predict(features[40:]).tolist() == sorting.frame.cluster[:8].tolist()


def test_a_folder_of_the_first_release_is_extended(photos):
    shutil.copytree(Path(__file__).parent / "format-1/store", "out/store")
    numbers = {path.name: 5 + int(path.name[1]) for path in photos}
    rows = [f"{path.absolute()},{numbers[path.name]}\n" for path in photos]
    TABLE.write_text("path,cluster\n" + "".join(rows))
    Path("out/sheets").mkdir()
    Path("out/sheets/.clusterbench").touch()
    add_photos([24])
    assert by_file(sort()) == numbers | {"=0-24.png": 5}
