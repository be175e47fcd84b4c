"""Duplicates, typicality and the placing of new images, on planted cases."""

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.distance import cdist
from sklearn.cluster import AgglomerativeClustering

from clusterbench.sorting.duplicates import find_originals, outlines
from clusterbench.sorting.extension import extend
from clusterbench.sorting.ledger import UNSORTED, Entries, Heading, Ledger
from clusterbench.sorting.remoteness import remoteness, typicality
from clusterbench.sorting.sheets import caption


def scene(seed, size=(240, 160)):
    coarse = np.random.default_rng(seed).integers(0, 256, (6, 9, 3), np.uint8)
    return Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC)


def originals_in(folder):
    files = sorted(folder.iterdir())
    pictures = [Image.open(file).convert("RGB") for file in files]
    pixels = np.stack([picture.resize((64, 64)) for picture in pictures])
    ids = np.unique([file.read_bytes() for file in files], return_inverse=True)[1]
    sizes = np.array([picture.size for picture in pictures])
    found = find_originals(ids, pixels, outlines(pixels), sizes, list(map(str, files)))
    return {file.stem: files[index].stem for file, index in zip(files, found) if index >= 0}


def test_copies_point_to_the_best_one_and_other_pictures_do_not(tmp_path):
    for seed in range(20):
        scene(seed).save(tmp_path / f"photo-{seed}.jpg", quality=95)
    scene(0).save(tmp_path / "same.jpg", quality=95)
    scene(1).save(tmp_path / "a-poor.jpg", quality=30)
    scene(1).resize((96, 64)).save(tmp_path / "a-small.png")
    scene(2).resize((77, 51)).save(tmp_path / "both.webp", quality=70)
    scene(3).resize((160, 160)).save(tmp_path / "stretched.png")
    scene(4).convert("L").resize((120, 80)).save(tmp_path / "grey.png")
    assert originals_in(tmp_path) == {
        "same": "photo-0",
        "a-poor": "photo-1",
        "a-small": "photo-1",
        "both": "photo-2",
    }


def test_frames_that_are_nearer_to_each_other_than_a_copy_is_stay_apart(tmp_path):
    start, end = scene(0, (32, 32)), scene(1, (32, 32))
    for step in range(10):
        Image.blend(start, end, step * 0.04).save(tmp_path / f"frame-{step}.png")
    Image.open(tmp_path / "frame-4.png").save(tmp_path / "poor.jpg", quality=60, subsampling=0)
    assert originals_in(tmp_path) == {"poor": "frame-4"}


def test_remoteness_is_the_distance_to_the_five_nearest_in_the_group():
    features = np.random.default_rng(0).normal(1000, 1, (60, 5)).astype(np.float32)
    clusters = np.arange(60) % 2
    distances = np.where(clusters[:, None] == clusters, cdist(features, features), np.inf)
    expected = np.sort(distances, axis=1)[:, 1:6].mean(axis=1)
    assert remoteness(features, clusters, np.full(60, -1)) == pytest.approx(expected, rel=1e-3)


def test_a_one_off_is_least_typical_whatever_its_copies():
    features = np.float32([0, 1, 2, 3, 4, 5, 50, 50, 50, 50, 50, 50, 3])[:, None]
    clusters, originals = np.array([0] * 12 + [1]), np.array([-1] * 7 + [6] * 5 + [-1])
    values = typicality(features, clusters, originals)
    assert values[12] < values[6] == values[11] < values[:6].min() and values[3] == 1


def blobs(*sizes):
    rng = np.random.default_rng(0)
    kinds = np.repeat(np.arange(len(sizes)), sizes)
    points = rng.normal(0, 2, (len(sizes), 24))[kinds] + rng.normal(size=(len(kinds), 24))
    return points.astype(np.float32), kinds


def extended(features, clusters, placed=(), originals=None, k=2):
    entries = Entries.blank([""] * len(clusters))
    entries.clusters[:], entries.is_placed[list(placed)] = clusters, True
    originals = np.full(len(clusters), -1) if originals is None else originals
    cluster = AgglomerativeClustering(k, linkage="average").fit_predict
    extend(Ledger(Heading(next_number=10), entries), features, originals, cluster)
    return entries.clusters


@pytest.mark.parametrize("new_share", [0.1, 0.9])
def test_new_images_join_their_kind_or_found_a_group(new_share):
    features, kinds = blobs(200, 60, 30, 4, 1)
    is_new = (kinds >= 2) | (np.arange(len(kinds)) % 10 < 10 * new_share)
    clusters = extended(features, np.where(is_new, UNSORTED, kinds), k=5)
    assert clusters[:-1].tolist() == np.array([0, 1, 10, 11])[kinds[:-1]].tolist()
    assert clusters[-1] in clusters[:-1]  # one image is no group


def test_a_lone_old_image_is_joined_by_its_kind():
    features, kinds = blobs(100, 100)
    clusters = np.where(np.arange(200) == 0, 0, UNSORTED)
    assert extended(features, clusters).tolist() == (10 * kinds).tolist()


def test_a_handful_of_unrelated_images_does_not_swallow_all_that_follows():
    features, kinds = blobs(50, 40, 1, 1)
    clusters = extended(features, np.where(kinds < 2, UNSORTED, 0), k=4)
    assert clusters.tolist() == np.array([10, 11, 0, 0])[kinds].tolist()


def test_a_correction_outweighs_its_neighbours_and_draws_its_copies():
    features = np.float32([[1, 0], [-1, 0], [0, 1], [0, 0], [9, 9]])
    clusters, originals = [0, 0, 7, UNSORTED, UNSORTED], np.array([-1, -1, -1, -1, 0])
    assert extended(features, clusters, [], originals).tolist() == [0, 0, 7, 0, 0]
    assert extended(features, clusters, [2], originals).tolist() == [0, 0, 7, 7, 0]


def test_a_caption_keeps_the_end_of_a_long_name():
    assert caption("a.jpg") == ["a.jpg"]
    assert caption("summer-in-norway/IMG_0001.jpg") == ["summer-in-norway/", "IMG_0001.jpg"]
    first, last = caption("x" * 200 + "-0001.jpg")
    assert first.startswith("…") and last.endswith("-0001.jpg")
