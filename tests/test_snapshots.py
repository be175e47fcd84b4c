"""One reading of each data set, seen by methods in an order that tells them nothing."""

from pathlib import Path

import numpy as np
import pytest
from helpers import accuracy, blob_images, calls, run, save_images
from PIL import Image

import clusterbench
from clusterbench import Dataset, InputError, load_dataset
from clusterbench.data import imagefile
from clusterbench.execution import surveying
from clusterbench.files.cache import Cache


def test_data_sets_in_memory_are_never_taken_for_each_other(project):
    images, labels = blob_images()
    noise = np.random.default_rng(1).integers(0, 256, (90, 8, 8), np.uint8)
    datasets = {
        "a": Dataset(images, labels, sources=["blobs.npz"]),
        "b": (noise, np.arange(90) % 3),
    }
    frame = run(datasets=datasets).frame.set_index("dataset")
    assert frame.n_images.to_dict() == {"a": 60, "b": 90}
    assert frame.acc["a"] == 1 and frame.acc["b"] < 0.6
    changed = Dataset(noise, np.arange(90) % 3, sources=["blobs.npz"])
    assert run(datasets={"a": changed}).frame.n_images.tolist() == [90, 90]


def test_two_data_sets_of_one_name_are_refused_or_told_apart(project):
    images, labels = blob_images()
    with pytest.raises(InputError, match="two data sets are called 'a'"):
        run(datasets=[{"a": (images, labels)}, {"a": (images[:30], labels[:30])}])
    grids = [{"datasets": [(images[:n], labels[:n])]} for n in (30, 60)]
    results = clusterbench.run(grid=grids, methods="raw/toys:Nearest", seeds=1, debug=True)
    assert sorted(results.frame.n_images) == [30, 60]
    named = run(datasets={"b": "blobs.npz[classes=2|3]"}, out="named").frame
    assert dict(zip(named.dataset, named.n_images)) == {"b[classes=2]": 40, "b[classes=3]": 60}


@pytest.mark.parametrize("moment", ["_read_headers", "_read_pictures", "_remarks"])
@pytest.mark.parametrize("change", ["removed", "swapped"])
def test_a_file_that_changes_under_a_command_is_right_or_named(
    project, monkeypatch, moment, change
):
    images, labels = blob_images(30)
    first, other = save_images("set", images, labels)[:2]
    original = getattr(surveying.FileSurvey, moment)

    def meddle(*arguments):
        first.unlink() if change == "removed" else first.write_bytes(other.read_bytes())
        return original(*arguments)

    monkeypatch.setattr(surveying.FileSurvey, moment, meddle)
    try:
        (record,) = run(datasets="set", encoders="raw[size=12]").runs
    except InputError as error:
        assert first.name in str(error)
    else:
        is_seen_whole = (moment, change) == ("_read_headers", "swapped")
        assert record.scores["acc"] == 29 / 30 if is_seen_whole else first.name in record.error


@pytest.mark.parametrize("alike", [False, True])
def test_the_order_of_rows_tells_a_method_nothing(project, alike):
    noise = np.random.default_rng(0).integers(0, 256, (1 if alike else 600, 6, 6), np.uint8)
    data = np.resize(noise, (600, 6, 6)), np.arange(600) // 200
    assert run(datasets=[data], clusterers="toys:ByPosition").frame.acc.item() < 0.42


def test_nor_does_the_order_of_blocks(project):
    class Counting(clusterbench.Encoder):
        per_image = True

        def transform(self, images):
            return np.arange(len(images))[:, None]

    noise = np.random.default_rng(0).integers(0, 256, (600, 6, 6), np.uint8)
    assert run(datasets=[(noise, np.arange(600) // 200)], encoders=Counting).frame.acc.item() < 0.42


def test_a_subclass_that_learns_does_not_inherit_per_image(project):
    class Learner(type(clusterbench.make_encoder("hog"))):
        def fit(self, images, y=None):
            clusterbench.note(fitted_on=len(images))

    assert run(datasets="toys:Split", encoders=Learner).runs[0].notes["Learner"] == {
        "fitted_on": 45
    }


def test_the_same_bytes_in_another_shape_are_other_images(project):
    images, labels = blob_images()
    for shape in ((60, 2, 32), (60, 8, 8)):
        results = run(datasets=[(images.reshape(shape), labels)], encoders="toys:EachImage[size=4]")
    expected = clusterbench.flatten(clusterbench.resize(images, 4))
    assert np.array_equal(results.features(results.runs[0]), expected)


def test_results_keep_the_data_sets_order_whatever_that_is(project):
    images, labels = blob_images()
    order = np.random.default_rng(0).permutation(60)
    results = run(datasets={"a": (images, labels), "b": (images[order], labels[order])})
    a, b = results.runs
    assert accuracy(labels, results.labels(a)) == 1
    assert np.array_equal(results.labels(a)[order], results.labels(b))
    assert np.array_equal(results.features(b), clusterbench.flatten(images[order]))
    assert calls() == ["transform Fixed"]


def test_the_number_of_clusters_is_that_of_the_classes_scored(project):
    images, labels = blob_images(100, classes=10)
    data = Dataset(images, labels, is_test=(labels < 3) & (np.arange(100) >= 50))
    assert run(datasets=[data]).frame[["n_clusters_found", "acc"]].values.tolist() == [[3, 1]]


def test_unlabelled_images_are_clustered_but_not_scored(project):
    images, labels = blob_images()
    results = run(datasets=[(images, np.where(np.arange(60) < 20, -1, labels))])
    assert results.frame[["n_clusters_found", "acc"]].values.tolist() == [[3, 1]]
    assert accuracy(labels, results.labels(results.runs[0])) == 1


@pytest.fixture
def split(project):
    images, labels = blob_images(2400, classes=4)
    np.savez(
        "split.npz",
        x_train=images[:2000],
        y_train=labels[:2000],
        x_test=images[2000:],
        y_test=labels[2000:],
    )
    return images, labels


def test_imbalance_is_exact_in_each_split_and_under_a_limit(split):
    data = load_dataset("split.npz[imbalance=8]")
    train, test = (np.bincount(data.labels[data.is_test == side]) for side in (False, True))
    assert sorted(train) == [62, 124, 248, 496] and sorted(test) == [12, 24, 48, 96]
    assert np.array_equal(train.argsort(), test.argsort())
    assert np.array_equal(data.images, split[0][data.indices])
    few = load_dataset("split.npz[imbalance=8]", limit=30)
    assert sorted(np.bincount(few.labels[few.is_test])) == [2, 4, 8, 16]
    with pytest.raises(InputError, match="smallest class empty"):
        load_dataset("split.npz[imbalance=1000]")


def test_classes_and_first(split):
    two, three = (load_dataset(f"split.npz[classes={n}]") for n in (2, 3))
    assert len(two.images) == 1200 and set(two.class_names) < set(three.class_names)
    assert [int(two.class_names[label]) for label in two.labels] == split[1][two.indices].tolist()
    first = load_dataset("split.npz[first=50]")
    assert np.array_equal(first.images, split[0][:50]) and first.is_test is None
    for bad in ("classes=5", "first=2001"):
        with pytest.raises(InputError, match=bad):
            load_dataset(f"split.npz[{bad}]")


def test_a_feature_table_keeps_its_precision_and_refuses_image_encoders(project):
    labels = np.arange(60) % 3
    table = np.random.default_rng(0).normal(0, 1e-3, (60, 2)) + labels[:, None] * 0.1
    results = run(datasets={"near": (table, labels), "far": (table + 1e9, labels)}, encoders="raw")
    assert results.frame.acc.tolist() == [1, 1]
    assert np.array_equal(results.features(results.runs[0]), table.astype(np.float32))
    far = results.runs[1]
    assert np.array_equal(results.model(far).transform(table + 1e9), results.features(far))
    for method in ("hog/kmeans", "toys:Whole"):
        with pytest.raises(InputError, match="needs images"):
            run(datasets=[(table, labels)], methods=method)
    table[7, 1] = np.nan
    with pytest.raises(InputError, match="row 7, column 1"):
        run(datasets=[(table, labels)], encoders="raw")


def encoded():
    counts = [int(line.split()[1]) for line in calls() if line.startswith("each")]
    Path("calls.log").unlink(missing_ok=True)
    return sum(counts)


@pytest.mark.parametrize("size", ["none", 12])
def test_each_image_is_encoded_once_whatever_it_is_called(project, size):
    images, labels = blob_images(32)
    paths = save_images("set", images[:30], labels)
    settings = {"encoders": f"toys:EachImage[size={size}]"}
    run(datasets="set[imbalance=1|2],set", **settings)
    assert encoded() == 30
    paths[0].rename(paths[0].with_name("renamed.png"))
    save_images("set/0/more", images[30:31])
    results = run(datasets="set", **settings)
    assert encoded() == 1
    fresh = run(datasets="set", **settings, out="fresh")
    (record,) = [record for record in results.runs if record.dataset == "set"]
    assert np.array_equal(results.features(record), fresh.features(fresh.runs[0]))
    assert record.scores["acc"] == 1


def test_a_record_names_every_precision_among_its_images(project, monkeypatch):
    images, labels = blob_images(32)
    save_images("set", images[:30], labels)
    run(datasets="set", encoders="toys:EachImage")
    save_images("set/0/more", images[30:31])
    monkeypatch.setenv("TOY_PRECISION", "rough")
    (record,) = run(datasets="set", encoders="toys:EachImage").runs
    assert list(record.notes.values()) == [{"precision": "exact, rough"}]


def test_a_killed_pass_resumes_and_large_pixels_are_not_kept(project):
    save_images("set", *blob_images(40, (8, 8, 3)))
    settings = {
        "datasets": "set",
        "encoders": "toys:EachImage[size=300]",
        "debug": False,
        "jobs": 1,
    }
    Path("fuse").touch()
    assert "SIGKILL" in run(**settings).runs[0].error
    before = encoded()
    Path("fuse").unlink()
    assert run(**settings).frame.acc.item() == 1
    assert 0 < before < 40 and encoded() == 40 - before
    assert sum(path.stat().st_size for path in Path("results/cache").rglob("*")) < 300 * 300 * 3


@pytest.mark.parametrize("extension", ["jpg", "png"])
def test_a_large_photo_is_decoded_once_to_the_same_pixels(project, monkeypatch, extension):
    Path("set").mkdir()
    for index, image in enumerate(blob_images(3, (8, 8, 3))[0]):
        Image.fromarray(image).resize((1200, 900)).save(f"set/{index}.{extension}")
    read, readings = imagefile.read_sizes, []
    monkeypatch.setattr(imagefile, "read_sizes", lambda *a: readings.append(a) or read(*a))
    results = run(datasets="set", encoders="toys:EachImage[size=20],raw[size=90]", n_clusters=2)
    assert len(readings) == 3
    for record in results.runs:
        assert np.array_equal(results.model(record).transform("set"), results.features(record))


def test_damaged_blocks_are_made_again(project):
    save_images("set", *blob_images(30))
    before = run(datasets="set", encoders="toys:EachImage")
    features = np.array(before.features(before.runs[0]))
    for array in Path("results/cache").rglob("*.npy"):
        array.write_bytes(array.read_bytes()[:-20] + b"\x07" * 20)
    after = run(datasets="set", encoders="toys:EachImage", seeds=2)
    assert np.array_equal(after.features(after.runs[1]), features)


def test_equal_images_get_equal_features_despite_rounding(project):
    class Rounding(clusterbench.Encoder):
        def transform(self, images):
            return clusterbench.flatten(images) * (1 + 1e-6 * (np.arange(len(images)) % 2))[:, None]

    images, labels = blob_images(3)
    results = run(datasets=[(images.repeat(10, axis=0), labels.repeat(10))], encoders=Rounding)
    assert len(np.unique(results.features(results.runs[0]), axis=0)) == 3


def test_rows_are_written_in_any_order(tmp_path):
    rows, order = np.arange(24, dtype=np.float32).reshape(6, 2, 2), np.array([4, 0, 5, 2, 1, 3])
    cache = Cache(tmp_path)
    cache.write_pieces("a", 6, [(part, rows[part]) for part in (order[:2], order[2:])])
    assert cache.is_intact("a") and np.array_equal(cache.read("a"), rows)
