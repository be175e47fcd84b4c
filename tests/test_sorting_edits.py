"""What changes to assignments.csv mean, and which images are recognised. All worked by hand."""

import numpy as np
import pytest

from clusterbench.errors import InputError
from clusterbench.sorting.assignments import read_assignments
from clusterbench.sorting.duplicates import looks_of, outlines
from clusterbench.sorting.edits import take_edits
from clusterbench.sorting.ledger import UNSORTED, Entries, Heading, Ledger
from clusterbench.sorting.recognition import looks_of_rows, recognise

WRITTEN = {"a": "0,cats", "b": "0,cats", "c": "1,dogs", "d": "1,dogs", "e": "2,", "f": "2,"}
NAMES = {0: "cats", 1: "dogs"}


def entries(paths, ids=None):
    made = Entries.blank(f"/photos/{path}.jpg" for path in paths)
    made.ids[:] = list(ids or paths)
    return made


@pytest.fixture
def ledger():
    made = Ledger(Heading(names=dict(NAMES), next_number=4), entries("abcdef"))
    made.entries.clusters[:] = [0, 0, 1, 1, 2, 2]
    return made


@pytest.fixture
def save(ledger, tmp_path):
    def call(content=None, **changes):
        rows = [f"/photos/{k}.jpg,{v}\n" for k, v in (WRITTEN | changes).items() if v is not None]
        file = tmp_path / "assignments.csv"
        file.write_bytes(content or "".join(["path,cluster,name\n", *rows]).encode())
        take_edits(ledger, read_assignments(file))
        return ledger.entries.clusters.tolist(), ledger.heading.names

    return call


@pytest.mark.parametrize(
    ("changes", "clusters", "names"),
    [
        ({}, [0, 0, 1, 1, 2, 2], NAMES),
        ({"a": None}, [0, 0, 1, 1, 2, 2], NAMES),
        ({"a": "1,cats"}, [1, 0, 1, 1, 2, 2], NAMES),
        ({"a": "1,CATS.", "f": "2,\nTotal,4,"}, [1, 0, 1, 1, 2, 2], NAMES),
        ({"a": "0,owls", "b": "1,owls"}, [0, 1, 1, 1, 2, 2], {0: "owls", 1: "dogs"}),
        ({"a": "0,owls", "b": "2,owls"}, [0, 2, 1, 1, 2, 2], {0: "owls", 1: "dogs"}),
        ({"a": "2,cats"}, [2, 0, 1, 1, 2, 2], NAMES),
        ({"a": "9,cats"}, [9, 0, 1, 1, 2, 2], NAMES),
        ({"a": "9,lions"}, [9, 0, 1, 1, 2, 2], NAMES | {9: "lions"}),
        ({"a": "0,Dogs"}, [1, 0, 1, 1, 2, 2], NAMES),
        ({"a": "dogs,cats"}, [1, 0, 1, 1, 2, 2], NAMES),
        ({"a": "owls,cats", "e": ",owls"}, [4, 0, 1, 1, 4, 2], NAMES | {4: "owls"}),
        ({"a": ",cats"}, [UNSORTED, 0, 1, 1, 2, 2], NAMES),
        ({"a": "1.0,", "b": "cluster-02,", "c": "-1,"}, [1, 2, -1, 1, 2, 2], {1: "dogs"}),
        ({"f": "2,'=1+1"}, [0, 0, 1, 1, 2, 2], NAMES | {2: "=1+1"}),
        ({"b": "0,kittens"}, [0, 0, 1, 1, 2, 2], NAMES | {0: "kittens"}),
        ({"a": "0,"}, [0, 0, 1, 1, 2, 2], NAMES),
        ({"a": "0,", "b": "0,"}, [0, 0, 1, 1, 2, 2], {1: "dogs"}),
        ({"a": "1,cats", "b": "1,cats"}, [1, 1, 1, 1, 2, 2], {1: "dogs"}),
        ({"a": "2,cats", "b": "2,cats"}, [2, 2, 1, 1, 2, 2], {1: "dogs", 2: "cats"}),
        (
            {"a": "1,cats", "b": "1,cats", "c": "0,dogs", "d": "0,dogs"},
            [1, 1, 0, 0, 2, 2],
            {0: "dogs", 1: "cats"},
        ),
        (
            {"a": "0,dogs", "b": "0,dogs", "c": "1,cats", "d": "1,cats"},
            [0, 0, 1, 1, 2, 2],
            {0: "dogs", 1: "cats"},
        ),
    ],
    ids=str,
)
def test_an_edit_means_one_thing_however_often_it_is_saved(save, changes, clusters, names):
    assert save(**changes) == (clusters, names)
    assert save(**changes) == (clusters, names)  # from a spreadsheet that was left open


@pytest.mark.parametrize("seed", range(5))
def test_whatever_the_page_saves_is_taken_as_it_stands(save, seed):
    """It writes a group's name on all of its rows."""
    rng = np.random.default_rng(seed)
    for _ in range(40):
        clusters = rng.integers(0, 4, 6).tolist()
        names = dict(enumerate(rng.permutation(["cats", "dogs", "owls", "bats", "", ""]).tolist()))
        rows = {path: f"{number},{names[number]}" for path, number in zip("abcdef", clusters)}
        assert save(**rows) == (clusters, {n: names[n] for n in clusters if names[n]})


def test_a_group_can_get_its_former_name_back(save):
    save(b="0,kittens")
    assert save()[1] == NAMES
    save(e="0,cats", f="0,kittens")
    assert save(a="0,cats", b="0,kittens", e="0,kittens", f="0,kittens")[1] == NAMES


def test_rows_are_found_after_a_spreadsheet_has_spoilt_their_paths(save, ledger):
    ledger.entries.paths[:] = ["000", "007", "/p/café.png", "/p/cafè.png", "/p/дом.png", "/p/x.png"]
    mangled = "/p/café.png,2,thé\n/p/cafè.png,0,\n".encode().decode("cp1252")
    text = f"path,cluster,name\n0,1,\n7,0,cats\n{mangled}/p/???.png,1,\n"
    assert save(text.encode()) == ([1, 0, 2, 0, 1, 2], {0: "cats", 2: "thé"})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"e": "2,owls", "f": "2,hawks"}, "two new names, 'owls' on line 6 and 'hawks' on line 7"),
        ({"b": None, "renamed": "2,"}, "line 7: /photos/renamed.jpg is not an image of this"),
        ({"b": "1.5,"}, "line 3: the cluster '1.5'"),
        ({"b": "#N/A,"}, "line 3: the cluster '#N/A'"),
        ({"f": "2,\n/photos/a.jpg,2,"}, "lines 2 and 8 put /photos/a.jpg in different clusters"),
        ({"content": b"path,cluster,name\n/photos/a.jpg,0,caf\xe9\n"}, "line 2 is not UTF-8"),
        ({"content": b"path,cluster\n/other/x.jpg,0\n"}, "none of this sorting's images"),
        ({"content": b"student,grade\nAda,1\n"}, "columns path and cluster"),
    ],
)
def test_an_unclear_file_is_refused_with_its_cause(save, changes, message):
    with pytest.raises(InputError, match=message):
        save(**changes)


def test_a_spreadsheets_layout_is_read_and_its_extra_column_kept(save, ledger):
    text = "\ufeffMy photos;;;\r\nName;Cluster;Path;To print\r\n;;;\r\n"
    text += 'café;2;/photos/f.jpg;"yes; twice"\r\ncats;1,0;\\photos\\a.jpg;\r\n'
    assert save(text.encode()) == ([1, 0, 1, 1, 2, 2], NAMES | {2: "café"})
    assert ledger.entries.is_placed.tolist() == [True] + [False] * 5
    save()  # as the page saves it, without that column
    assert ledger.entries.notes["To print"].tolist() == [""] * 5 + ["yes; twice"]


def test_images_are_known_by_content_then_by_path():
    known = entries(["kept", "renamed", "x", "y", "retouched", "replaced", "gone"], "1234567")
    known.clusters[:] = range(7)
    known.looks[:, 1] = 50
    today = entries(["kept", "a-copy", "new-name", "x", "y", "retouched", "replaced"], "1124389")
    today.looks[:, 1] = [50, 50, 50, 50, 50, 47, 5]
    found, missing = recognise(today, known, "names")
    assert found.clusters.tolist() == [0, UNSORTED, 1, 3, 2, 4, UNSORTED]
    assert np.array_equal(found.paths, today.paths) and missing.clusters.tolist() == [5, 6]


def test_a_changed_image_or_row_is_known_by_its_look_its_note_or_its_id():
    pixels = np.random.default_rng(0).integers(0, 256, (4, 4, 4, 1), np.uint8)
    known, today = entries("abc", "123"), entries("abc", "456")
    known.clusters[:], known.notes["to do"] = range(3), np.array(["", "print", ""], object)
    known.looks = looks_of(outlines(pixels[:3]))
    today.looks = looks_of(outlines(np.stack([np.rot90(pixels[0]), pixels[3], pixels[3]])))
    assert recognise(today, known, "names")[0].clusters.tolist() == [0, 1, UNSORTED]
    assert recognise(today, known, "ids")[0].clusters.tolist() == [0, 1, 2]
    table = np.array([[1.2345678, 5], [2.3456789, 6], [3, 7]])
    known.looks, today.looks = looks_of_rows(table), looks_of_rows(table.round(3)[[0, 2, 1]])
    assert recognise(today, known, "positions")[0].clusters.tolist() == [0, UNSORTED, UNSORTED]
