"""How well a sorting finds planted copies and one-offs.

    python benchmarks/sorting_quality.py copies SET... [--seed N]
    python benchmarks/sorting_quality.py one-offs SET... --strangers SET [--cache-dir DIR]

A SET is a folder with a subfolder for each class, or a .npz of images.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.metrics import roc_auc_score
from tabulate import tabulate

import clusterbench

N_COPIES, N_ONE_OFFS = 200, 10
FILTERS = [Image.Resampling[name] for name in ("BILINEAR", "BICUBIC", "LANCZOS", "BOX")]
KINDS = ("exact", "recompressed", "resized", "both")


def lay_out(source, folder):
    """The set as files in `folder`."""
    folder.mkdir()
    if source.is_dir():
        for file in sorted(source.glob("*/*")):
            shutil.copy(file, folder / f"{file.parent.name}-{file.name}")
    else:
        for index, image in enumerate(np.load(source)["images"]):
            Image.fromarray(image.squeeze()).save(folder / f"{index:05}.png")
    return sorted(folder.iterdir())


def plant_copy(original, stem, kind, rng):
    """JPEG quality from 30 to 95; sides from 0.4 to 0.9 of the original's."""
    if kind == "exact":
        return Path(shutil.copy(original, stem.with_suffix(original.suffix)))
    image = Image.open(original)
    image = image.convert("L" if image.mode in ("1", "L") else "RGB")
    if kind != "recompressed":
        size = np.round(np.array(image.size) * rng.uniform(0.4, 0.9)).astype(int)
        image = image.resize(size.tolist(), FILTERS[rng.integers(len(FILTERS))])
    copy = stem.with_suffix(".png" if kind == "resized" else ".jpg")
    image.save(copy, quality=int(rng.integers(30, 96)))
    return copy


def copies(source, scratch, rng, arguments):
    files = lay_out(source, scratch / "images")
    truth, kinds = {str(file): str(file) for file in files}, {}
    for number, index in enumerate(rng.integers(len(files), size=N_COPIES)):
        kind = KINDS[number % len(KINDS)]
        copy = str(plant_copy(files[index], scratch / f"images/copy-{number}", kind, rng))
        truth[copy], kinds[copy] = str(files[index]), kind
    # Duplicates are found from pixels, so the cheapest method will do.
    method = {"encoder": "hog", "clusterer": "kmeans", "n_clusters": 2}
    frame = clusterbench.cluster(scratch / "images", scratch / "out", quiet=True, **method).frame
    kept = {row.path: row.duplicate_of or row.path for row in frame.itertuples()}
    found = {copy: kept[copy] == kept[truth[copy]] for copy in kinds}
    claims = [path for path in kept if kept[path] != path]
    false = [path for path in claims if truth[path] != truth[kept[path]]]
    for path in false:
        print(f"not planted: {Path(truth[path]).name} as {Path(truth[kept[path]]).name}")
    shares = {kind: np.mean([found[c] for c in kinds if kinds[c] == kind]) for kind in KINDS}
    return {"found": np.mean(list(found.values())), **shares, "false": len(false) / len(claims)}


def one_offs(source, scratch, rng, arguments):
    lay_out(source, scratch / "images")
    classes = sorted(path for path in arguments.strangers.iterdir() if path.is_dir())
    for index in rng.permutation(len(classes))[:N_ONE_OFFS]:
        file = rng.choice(sorted(classes[index].iterdir()))
        shutil.copy(file, scratch / f"images/one-off-{index}{file.suffix}")
    settings = {"cache_dir": arguments.cache_dir, "quiet": True}
    frame = clusterbench.cluster(scratch / "images", scratch / "out", **settings).frame
    is_planted = frame.path.map(lambda path: Path(path).name.startswith("one-off-"))
    return {
        "planted": is_planted.sum(),
        "in the least typical 5%": (frame.typicality[is_planted] <= 0.05).sum(),
        "highest typicality": frame.typicality[is_planted].max(),
        "AUC": roc_auc_score(is_planted, -frame.typicality),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["copies", "one-offs"])
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--strangers", type=Path, help="the set that one-offs are taken from")
    parser.add_argument("--cache-dir", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    measure, rows = {"copies": copies, "one-offs": one_offs}[arguments.what], []
    for source in arguments.sets:
        with tempfile.TemporaryDirectory() as scratch:
            rng = np.random.default_rng(arguments.seed)
            rows.append({"set": source.name} | measure(source, Path(scratch), rng, arguments))
    print(tabulate(rows, "keys", "github", floatfmt=".3f"))


if __name__ == "__main__":
    main()
