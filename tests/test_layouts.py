"""Folders, archives and NumPy files: what becomes a class or a split, and what gets a remark."""

import io
import os
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from helpers import blob_images
from PIL import Image

from clusterbench import InputError
from clusterbench.data.dataset import number_labels, signature
from clusterbench.data.readers import archives, mapping, read_path
from clusterbench.files.manifest import Manifest, make_own_folder

CLASSES = ["cat", "dog", "owl"]
IMAGES, LABELS = blob_images(12)
IS_TEST = np.arange(12) >= 9
_file = io.BytesIO()
Image.new("L", (4, 4)).save(_file, "png")
PNG = _file.getvalue()


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(path, **options):
    return read_path(Path(path).absolute(), True, Path("scratch").absolute(), **options)


def make(*patterns):
    """An image in each folder; * stands for each class."""
    for folder in {pattern.replace("*", name) for pattern in patterns for name in CLASSES}:
        Path("set", folder).mkdir(parents=True, exist_ok=True)
        Path("set", folder, "1.png").write_bytes(PNG)


def said(dataset):
    return " ".join(dataset.remarks)


@pytest.mark.parametrize(
    ("held_out", "others"),
    [
        ("testing/*", ["training/*"]),
        ("seg_test/*", ["seg_train/*"]),
        ("seg_test/seg_test/*", ["seg_train/seg_train/*", "seg_pred/seg_pred"]),
        ("test/*", ["train/*", "pred"]),
        ("Test Set/*", ["Training Set/*"]),
        ("testset/*", ["trainset/*"]),
        ("imagesTest/*", ["imagesTrain/*"]),
        ("val2017/*", ["train2017/*"]),
        ("hold-out/*", ["TRAIN/*"]),
        ("eval/*", ["train/*"]),
        ("test/*", ["train/*", "valid/*"]),
        ("test/*", ["dev/*"]),
        ("val/*", ["train/*", "test"]),
        ("val/*", ["train/*/images", "test/images"]),
        ("fruit/v2/test/*", ["fruit/v2/train/*"]),
        ("test/photos/*", ["train/photos/*"]),
        ("*/test", ["*/train"]),
        *(("val/*", ["train/*", f"test/{only}"]) for only in ("unlabeled", "all", "0", "a/b")),
        ("val/*", ["train/*", "test/test_images"]),
        ("cars_test/test/*", ["cars_train/train/*"]),
        ("test/b/*", ["train/a/*"]),
        ("test/*", ["train/cat"]),
    ],
)
def test_splits_by_any_name(held_out, others):
    make(held_out, *others)
    data = read("set")
    folders = [Path(file).parent.relative_to(Path("set").absolute()) for file in data.images]
    assert data.is_test.tolist() == [
        str(f) in {held_out.replace("*", c) for c in CLASSES} for f in folders
    ]
    assert data.labels == [next((c for c in CLASSES if c in f.parts), "-1") for f in folders]
    assert "Held out" in said(data)


@pytest.mark.parametrize(
    "classes", [["bus", "train"], ["bullet_train", "test_tube"], ["contest", "strain", "valley"]]
)
def test_classes_that_sound_like_splits(classes):
    make(*classes)
    data = read("set")
    assert data.labels == classes and data.is_test is None


def test_an_unlabelled_test_split_cannot_be_held_out():
    make("train/*", "test")
    data = read("set")
    assert data.labels == ["-1", *CLASSES] and data.is_test is None
    assert "test have no class" in said(data)


@pytest.mark.parametrize(
    "folders",
    [
        ["apprentissage/*", "essai/*"],
        ["fold1/*", "fold2/*", "fold3/*"],
        ["train/*", "test/*", "misc/*"],
    ],
)
def test_an_unclear_layout_names_the_option_that_settles_it(folders):
    make(*folders)
    with pytest.raises(InputError, match="class_depth=2"):
        read("set")
    assert read("set", class_depth=2).labels == CLASSES * len(folders)
    assert set(read("set", class_depth=1).labels) == {folder[:-2] for folder in folders}


def test_case_parts_classes_only_within_a_split():
    make("train/Cat", "train/A", "train/a", "test/cat", "test/A", "val/CAT")
    data = read("set")
    assert sorted(data.labels) == ["A", "A", "a", "cat", "cat", "cat"]
    assert "Cat as cat" in said(data) and "only one class in val" in said(data)


@pytest.mark.parametrize("split", ["train/*", "seg_train/images/*"])
def test_a_split_with_classes_is_not_itself_a_class(split):
    make(split, "extra")
    with pytest.raises(InputError, match="looks like a split"):
        read("set")


def test_splits_and_classes_in_one_name_get_a_message():
    make("*_train", "*_test")
    with pytest.raises(InputError, match="look like splits"):
        read("set")


def test_other_files_are_counted_and_named():
    make("")
    for name in ["photo.dng", "film.mov", "Thumbs.db", *(f"{n}.aae" for n in range(30))]:
        Path("set", name).write_bytes(b"II*\0")
    remark = said(read("set"))
    assert all(text in remark for text in ("32 files", "photo.dng", "film.mov", "20 more .aae"))
    Path("set/1.png").unlink()
    with pytest.raises(InputError, match=r"no images.*photo.dng"):
        read("set")


def test_links_in_a_circle_are_skipped_and_others_followed():
    make("a")
    Path("elsewhere").mkdir()
    Path("elsewhere/2.png").write_bytes(PNG)
    links = {"self": "self", "x.png": "y.png", "y.png": "x.png", "up": "..", "a/here": "."}
    for name, target in {**links, "b": "../elsewhere", "../elsewhere/back": "../set/a/.."}.items():
        Path("set", name).symlink_to(target)
    data = read("set")
    assert data.labels == ["a", "b"] and all(name in said(data) for name in links)


def test_our_own_outputs_are_neither_input_nor_news():
    make("store", "figures", "sheets")
    before = signature(["set"])
    with Manifest(Path("set")).writing("report") as outputs:
        for name in ("figures/scores.png", "links/cluster-00/1.png", "links/cluster-01/1.png"):
            outputs.write(name, PNG)
        outputs.write("report.md", "text")
    make_own_folder(Path("set/cache"))
    make("cache")
    data = read("set")
    assert data.labels == ["figures", "sheets", "store"] and not data.remarks
    assert signature(["set"]) == before
    assert read("set/links").labels == ["cluster-00", "cluster-01"]
    Path("set/store/1.png").write_bytes(PNG + b" ")
    assert signature(["set"]) != before


def pack(name, members):
    if name.lower().endswith(".zip"):
        with zipfile.ZipFile(name, "w") as archive:
            for member in members:
                archive.writestr(member, PNG)
        return
    with tarfile.open(
        name, {"tar": "w", "tgz": "w:gz"}.get(name[-3:], f"w:{name.split('.')[-1]}")
    ) as archive:
        for member in members:
            entry = member if isinstance(member, tarfile.TarInfo) else tarfile.TarInfo(member)
            entry.size = len(PNG) * entry.isfile()
            archive.addfile(entry, io.BytesIO(PNG))


@pytest.mark.parametrize("name", ["a.zip", "A.ZIP", "a.tar", "a.tar.gz", "a.tgz", "a.tar.xz"])
def test_an_archive_reads_as_its_folder(name):
    members = [
        f"pets/{split}/{kind}/1.png" for split in ("test", "train") for kind in ("café", "dog")
    ]
    pack(name, [*members, "__MACOSX/pets/._1.png"])
    data = read(name)
    assert data.labels == ["café", "dog"] * 2 and data.is_test.tolist() == [1, 1, 0, 0]
    assert data.names == [str(Path(name, member).absolute()) for member in members]
    assert Path(data.images[0]).read_bytes() == PNG
    Path("list.csv").write_text(f"path\n{data.names[1]}\n", encoding="utf-8")
    assert read("list.csv").images == [data.images[1]]


def test_an_unpacking_is_reused_only_while_it_is_whole_and_current():
    pack("a.zip", ["1.png", "2.png"])
    first = read("a.zip").images[0]
    written = os.stat(first).st_ctime_ns
    assert os.stat(read("a.zip").images[0]).st_ctime_ns == written
    os.unlink(first)
    assert len(read("a.zip").images) == 2
    pack("a.zip", ["3.png"])
    assert [Path(file).name for file in read("a.zip").images] == ["3.png"]


@pytest.mark.parametrize("name", ["a.zip", "a.tar"])
def test_no_entry_leaves_the_folder(name, tmp_path):
    pack(name, ["1.png", "../../2.png"])
    with pytest.raises(InputError, match="outside"):
        read(name)
    assert not list(tmp_path.rglob("*.png"))
    pack(name, [str(tmp_path / "3.png")])
    assert Path(read(name).images[0]).is_relative_to(tmp_path / "scratch")
    assert not (tmp_path / "3.png").exists()


def test_an_archives_links_are_never_made(tmp_path):
    soft, hard = tarfile.TarInfo("a"), tarfile.TarInfo("b/2.png")
    soft.type, soft.linkname = tarfile.SYMTYPE, str(tmp_path)
    hard.type, hard.linkname = tarfile.LNKTYPE, "a/1.png"
    pack("a.tar", [soft, "a/1.png", hard])
    data = read("a.tar")
    assert data.labels == ["a", "b"] and "links" in said(data)
    assert not (tmp_path / "1.png").exists()


@pytest.mark.parametrize(
    ("name", "kept"), [("a.zip", 200), ("a.tar", 1024), ("a.tar", 1100), ("a.tgz", 150)]
)
def test_a_cut_archive_is_refused(name, kept):
    pack(name, ["1.png", "2.png"])
    os.truncate(name, kept)
    with pytest.raises(InputError, match="cannot unpack"):
        read(name)


def test_an_archive_that_grows_without_reason_is_refused(monkeypatch):
    monkeypatch.setattr(archives, "_ALWAYS_ALLOWED", 0)
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("1.png", bytes(1 << 20))
    with pytest.raises(InputError, match="200 times"):
        read("a.zip")


def in_parts(*names, labels=LABELS):
    return dict(zip(names, (IMAGES[:9], labels[:9], IMAGES[9:], labels[9:])))


@pytest.mark.parametrize(
    "arrays",
    [
        in_parts("x_train", "y_train", "x_test", "y_test"),
        in_parts(
            "train_images", "train_labels", "val_images", "val_labels", labels=LABELS[:, None]
        ),
        in_parts("trainX", "trainY", "testX", "testY", labels=np.eye(3)[LABELS]),
        in_parts("Xtrain", "ytrain", "Xtest", "ytest"),
        in_parts("images", "labels", "test_images", "test_labels"),
        {"images": IMAGES, "labels": LABELS, "is_test": IS_TEST},
        {"X": IMAGES, "y": LABELS, "train_mask": ~IS_TEST},
        {"data": IMAGES, "target": LABELS, "split": np.where(IS_TEST, "test", "train")},
        {"arr_0": IMAGES, "arr_1": LABELS, "test_idx": [9, 10, 11]},
        {"faces": IMAGES, "Label": LABELS, "isTest": IS_TEST * 1},
    ],
)
@pytest.mark.parametrize("mapped_from", [0, 1 << 30])
def test_arrays_by_any_name(arrays, mapped_from, monkeypatch):
    monkeypatch.setattr(mapping, "MAPPED_FROM", mapped_from)
    np.savez_compressed("a.npz", **arrays, notes=np.array([{}]))
    data = read("a.npz")
    assert np.array_equal(data.images, IMAGES) and np.array_equal(data.labels, LABELS)
    assert np.array_equal(data.is_test, IS_TEST) and "Ignored the array notes." in data.remarks


def test_a_sorting_of_an_array_is_a_data_set():
    np.save("a.npy", IMAGES)
    Path("list.csv").write_text("path,cluster,typicality\na.npy#7,0,0.5\na.npy#2,1,0.9\n")
    data = read("list.csv")
    assert np.array_equal(data.images, IMAGES[[7, 2]]) and data.labels.tolist() == [0, 1]
    np.save("a.npy", IMAGES[:5])
    with pytest.raises(InputError, match="#7 is none of the 5 rows"):
        read("list.csv")


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_large_table_is_mapped_at_its_own_precision(order, monkeypatch):
    monkeypatch.setattr(mapping, "MAPPED_FROM", 500)
    table = np.asarray(np.random.default_rng(0).normal(size=(12, 700)), order=order)
    np.save("a.npy", table)
    np.savez(
        "a.npz", embeddings=table, labels=LABELS, class_names=CLASSES, ids=list("abcdefghijkl")
    )
    for features in (read("a.npy").features, read("a.npz").features):
        assert np.array_equal(features, table) and not features.flags.writeable
    assert (read("a.npz").class_names, read("a.npz").names[1]) == (CLASSES, "b")
    content = Path("a.npz").read_bytes()
    Path("b.npz").write_bytes(content.replace(table[-1, -1].tobytes(), bytes(8)))
    with pytest.raises(InputError, match=r"embeddings\.npy"):
        read("b.npz")


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"images": IMAGES, "split": LABELS}, "split holds '0', '1', '2'"),
        ({"images": IMAGES, "is_test": LABELS}, "is_test must hold true or false"),
        ({"images": IMAGES, "is_test": IS_TEST, "is_train": LABELS == 0}, "two splits"),
        ({"x_train": IMAGES, "x_test": IMAGES[:, :4]}, "differ in shape"),
        ({"images": IMAGES, "y": IMAGES}, "y: labels have shape"),
    ],
)
def test_unclear_arrays_are_named(arrays, cause):
    np.savez("a.npz", **arrays)
    with pytest.raises(InputError, match=cause):
        read("a.npz")


@pytest.mark.parametrize(
    ("labels", "names", "numbers", "classes"),
    [
        ([5, -1, 2, 5], None, [1, -1, 0, 1], ["2", "5"]),
        ([5.0, -1, 2, 5], None, [1, -1, 0, 1], ["2.0", "5.0"]),
        (["b", "-1", "a", "b"], None, [1, -1, 0, 1], ["a", "b"]),
        ([2, -1, 0, 2], CLASSES, [1, -1, 0, 1], ["cat", "owl"]),
        ([1, -1, -1, 1], None, [1, 0, 0, 1], ["-1", "1"]),
        ([-1] * 4, None, [-1] * 4, []),
    ],
)
def test_minus_one_is_unlabelled(labels, names, numbers, classes):
    found = number_labels(labels, 4, names)
    assert (found[0].tolist(), found[1]) == (numbers, classes)
