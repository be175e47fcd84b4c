"""What a sorting leaves on disk: a list, contact sheets and links."""

from pathlib import Path

import numpy as np

from ..data.listing import OUTPUT_MARKER
from ..errors import InputError
from ..files.atomic import atomic, write_text
from ..plugin.arrays import resize, sample_indices
from ..plugin.pictures import contact_sheet, encode
from ..report.csv_files import write_csv
from ..scores.metrics import NOISE

_SHEET_IMAGES, _SHEET_COLUMNS, _TILE = 120, 12, 80


def require_apart(sources: list[str], out: Path) -> None:
    for source in (Path(source).resolve() for source in sources[:1]):
        is_replaced = any(source.is_relative_to(out.resolve() / own) for own in ("sheets", "links"))
        if is_replaced or source == out.resolve() / "assignments.csv":
            raise InputError(f"--out: writing to {out} would replace the input; choose another")


def cluster_name(cluster: int) -> str:
    return "noise" if cluster == NOISE else f"cluster-{cluster:02d}"


def write_sorting(
    out: Path, labels: np.ndarray, pixels: np.ndarray, paths: list[str], links: bool
) -> None:
    write_csv(out / "assignments.csv", ["path", "cluster"], zip(paths, labels.tolist()))
    _remove_earlier(out)
    write_text(out / "sheets" / OUTPUT_MARKER, "")
    for cluster in np.unique(labels):
        members = np.flatnonzero(labels == cluster)
        shown = members[sample_indices(len(members), _SHEET_IMAGES)]
        sheet = contact_sheet(resize(pixels[shown], _TILE), _SHEET_COLUMNS)
        with atomic(out / "sheets" / f"{cluster_name(cluster)}.png") as file:
            file.write(encode(sheet, "png"))
        if links:
            write_text(out / "links" / OUTPUT_MARKER, "")
            _link(out / "links" / cluster_name(cluster), [Path(paths[index]) for index in members])


def _remove_earlier(out: Path) -> None:
    """An earlier sorting's sheets and links, and nothing that the user has put beside them."""
    for pattern in ("cluster-*", "noise"):
        if (out / "sheets" / OUTPUT_MARKER).exists():
            for sheet in out.glob(f"sheets/{pattern}.png"):
                sheet.unlink()
        if (out / "links" / OUTPUT_MARKER).exists():
            for folder in filter(Path.is_dir, out.glob(f"links/{pattern}")):
                for link in filter(Path.is_symlink, list(folder.iterdir())):
                    link.unlink()
                if not any(folder.iterdir()):
                    folder.rmdir()


def _link(folder: Path, originals: list[Path]) -> None:
    folder.mkdir(exist_ok=True)
    for number, original in enumerate(originals):
        target = original.resolve()
        try:
            (folder / original.name).symlink_to(target)
        except FileExistsError:
            (folder / f"{number}-{original.name}").symlink_to(target)
