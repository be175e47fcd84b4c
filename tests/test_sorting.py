from pathlib import Path

import pandas as pd
import pytest
from helpers import accuracy, blob_images
from PIL import Image

SIMPLE = ("--encoder", "raw", "--clusterer", "kmeans")


@pytest.fixture
def photos(project):
    for index, (image, label) in enumerate(zip(*blob_images(36, (24, 24, 3)))):
        path = Path("photos", ["", "trip", "trip/day"][index // 12], f"={label}-{index % 12}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path)
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path("photos").rglob("*.png")
    }


def sorted_correctly(out):
    table = pd.read_csv(Path(out, "assignments.csv"))
    assert list(table) == ["path", "cluster"] and len(table) == 36
    return accuracy([Path(path).name[1] for path in table.path], table.cluster) == 1


def test_the_scratch_recipe_sorts_a_folder_and_finds_its_number_of_clusters(cli, photos):
    text = cli(
        "cluster", "photos", "--recipe", "scratch", "--budget", "quick", "--out", "sorted"
    ).stdout
    assert "Using the scratch recipe" in text and "3 clusters have the best silhouette" in text
    assert sorted_correctly("sorted") and len(list(Path("sorted/sheets").glob("*.png"))) == 3


def test_sorting_again_inside_the_folder_replaces_only_its_own_files(cli, photos):
    command = ("cluster", "photos", *SIMPLE, "--links", "--out", "photos/sorted", "--n-clusters")
    cli(*command, 5)
    Path("photos/sorted/links/cluster-04/mine.txt").write_text("keep")
    cli(*command, 3)
    assert sorted_correctly("photos/sorted")
    links = list(Path("photos/sorted/links").glob("*/*.png"))
    assert sorted(link.resolve() for link in links) == sorted(path.resolve() for path in photos)
    assert len(list(Path("photos/sorted/sheets").glob("*.png"))) == 3
    assert Path("photos/sorted/links/cluster-04/mine.txt").exists()
    assert all(
        (path.read_bytes(), path.stat().st_mtime_ns) == before for path, before in photos.items()
    )

    inner = ("cluster", "photos/sorted/links/cluster-00", *SIMPLE, "--out", "photos/sorted")
    assert "would replace the input" in cli(*inner, status=2).stderr


def test_a_failing_method_exits_1_with_its_cause(cli, photos):
    assert "half finished" in cli("cluster", "photos", "--encoder", "toys:Faulty", status=1).stderr
