"""A report from before there were manifests. Nothing says if it was edited, so a copy is kept."""

import shutil

from ..files.manifest import MARKER, Manifest

_COPIES = "earlier-report"
_TELLTALES = {
    "report.md": b"\n## Setup\n",
    "runs.csv": b"dataset,encoder,clusterer,seed,",
    "summary.csv": b"method,",
    "tests.csv": b"dataset,metric,method_a,",
    "table.tex": rb"\toprule",
    "report.tex": rb"\toprule",
    "report.html": b".sortable button",
}


def unlisted_files(manifest: Manifest, group: str) -> list[str]:
    out = manifest.out
    if manifest.names(group) or not (out / "figures" / MARKER).exists():
        return []
    found = [
        name
        for name, telltale in _TELLTALES.items()
        if (out / name).is_file() and telltale in (out / name).read_bytes()
    ]
    patterns = ("drawn.json", "scores-*.p??", "pairs-*.p??", "ranks-*.p??")
    figures = [path for pattern in patterns for path in (out / "figures").glob(pattern)]
    return found + [f"figures/{path.name}" for path in figures]


def take_over(manifest: Manifest, group: str) -> None:
    if names := unlisted_files(manifest, group):
        with manifest.writing(_COPIES) as outputs:
            for name in names:
                shutil.copyfile(manifest.out / name, outputs.path(f"{_COPIES}/{name}"))
        manifest.adopt(group, names)
