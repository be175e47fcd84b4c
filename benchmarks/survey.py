"""Times every built-in encoder, clusterer, loader and report format at a small and a large size.

    python benchmarks/survey.py [NAME...]

NAME is a method, `loaders` or `reports`. Each is timed through the command line (the step's own time, from runs.csv), and at the small size
through Python too. Encoders use the quick budget, and clusterers read 50 principal components.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from commands import COMMAND
from PIL import Image
from tabulate import tabulate

import clusterbench
from clusterbench.methods.registry import Registry

SMALL, LARGE = 1000, 100_000
TIMEOUT = 60


def seconds(function, *args, **kwargs):
    started = time.perf_counter()
    function(*args, **kwargs)
    return f"{time.perf_counter() - started:.2f}"


def command(*words):
    subprocess.run([COMMAND, *map(str, words)], capture_output=True)


def method_rows(kind, names, folder):
    small = clusterbench.load_dataset(folder / f"{SMALL}.npz").images
    settings = {"budget": "quick", "n_clusters": 10, "random_state": 0}
    if kind == "encoder":
        grid = ("--encoders", ",".join(names), "--clusterers", "fast-kmeans")
        rows = [
            [n, seconds(clusterbench.make_encoder(n, **settings).fit_transform, small)]
            for n in names
        ]
    else:
        grid = ("--encoders", "pca", "--clusterers", ",".join(names))
        points = clusterbench.make_encoder("pca").fit_transform(small)
        rows = [
            [n, seconds(clusterbench.make_clusterer(n, **settings).fit_predict, points)]
            for n in names
        ]
    for count in (SMALL, LARGE):
        out = folder / f"{kind}-{count}"
        options = ("--seeds", 1, "--budget", "quick", "--timeout", TIMEOUT, "--out", out)
        command("run", "--datasets", folder / f"{count}.npz", *grid, *options)
        runs = pd.read_csv(out / "runs.csv", index_col=kind)
        for row in rows:
            run = runs.loc[row[0]]
            taken = run.encode_seconds if kind == "encoder" else run.cluster_seconds
            row.append(f"{taken:.2f}" if run.status == "ok" else run.status)
    return rows


def loader_rows(folder):
    for name in ("{}.npz", "{}.npy", "{}", "{}.csv"):
        small, large = (folder / name.format(count) for count in (SMALL, LARGE))
        options = ("--encoders", "raw", "--n-clusters", 10, "--dry-run", "--out", folder / "load")
        through_cli = [
            seconds(command, "run", "--datasets", path, *options) for path in (small, large)
        ]
        yield [
            f"loading {small.suffix or 'a folder'}",
            seconds(clusterbench.load_dataset, small),
            *through_cli,
        ]


def report_rows(folder):
    for count in (5, 50):
        encoders = f"pca[n_components={'|'.join(map(str, range(2, 2 + count)))}]"
        command("run", "--encoders", encoders, "--out", folder / f"methods-{count}")
    for format in ("csv", "md", "tex", "html"):
        results = clusterbench.load_results(folder / "methods-5")
        row = [
            f"`{format}` report (5; 50 methods)",
            seconds(results.report, format, folder / format),
        ]
        for count in (5, 50):
            options = ("--format", format, "--out", folder / f"{format}-{count}")
            row.append(seconds(command, "report", folder / f"methods-{count}", *options))
        yield row


def write_inputs(folder, with_files):
    mnist = clusterbench.load_dataset("mnist")
    images = np.concatenate([mnist.images, np.roll(mnist.images, 1, axis=2)])
    labels = np.tile(mnist.labels, 2)
    for count in (SMALL, LARGE):
        np.savez(folder / f"{count}.npz", images=images[:count], labels=labels[:count])
        np.save(folder / f"{count}.npy", images[:count])
        if with_files:
            paths = [f"{count}/{labels[index]}/{index}.png" for index in range(count)]
            pd.DataFrame({"path": paths, "label": labels[:count]}).to_csv(
                folder / f"{count}.csv", index=False
            )
            for path, image in zip(paths, images):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(image[..., 0]).save(folder / path)


def main(wanted):
    with tempfile.TemporaryDirectory() as scratch:
        folder, rows = Path(scratch), []
        write_inputs(folder, with_files=not wanted or "loaders" in wanted)
        for kind in ("encoder", "clusterer"):
            if names := [name for name in Registry().offers[kind] if name in wanted or not wanted]:
                rows += method_rows(kind, names, folder)
        for name, more in (("loaders", loader_rows), ("reports", report_rows)):
            rows += more(folder) if name in wanted or not wanted else []
    header = ["Seconds", f"Python, {SMALL:,}", f"CLI, {SMALL:,}", f"CLI, {LARGE:,}"]
    print(tabulate(rows, header, "github", disable_numparse=True))


if __name__ == "__main__":
    main(sys.argv[1:])
