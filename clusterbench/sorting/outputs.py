"""What a sorting leaves in its output folder."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..files.atomic import atomic
from ..files.manifest import Manifest, stamp
from .assignments import ASSIGNMENTS, assignments_bytes
from .findings import Findings, cluster_label, count_of
from .group_folders import COPIES, LINKS, FreeNames, keep_last_copies, stage_copies, stage_links
from .layout import Layout
from .ledger import LEDGER, Ledger
from .previous import GROUP, Previous, set_aside
from .review import REVIEW, THUMBNAILS, stage_review
from .sheets import SHEETS, draw_sheet
from .thumbnails import Thumbnails


@dataclass(frozen=True)
class Material:
    """What the outputs need besides the findings."""

    ids: np.ndarray
    files: list[str] | None
    thumbnails: Thumbnails | None
    layout: Layout


def folders_kept(out: Path) -> set[str]:
    """Links and copies, once asked for, stay up to date until their folder is deleted."""
    tops = {name.partition("/")[0] for name in Manifest(out).names(GROUP)}
    return {top for top in tops & {LINKS, COPIES} if (out / top).is_dir()}


def require_room(out: Path, folders: set[str]) -> None:
    # No file has these last names: they stand for their folders.
    Manifest(out).require_free([REVIEW, *(f"{top}/.any" for top in (SHEETS, THUMBNAILS, *folders))])


def require_apart(source: Path, out: Path) -> None:
    ours = (ASSIGNMENTS, SHEETS, THUMBNAILS, LINKS, COPIES)
    if any(source.resolve().is_relative_to(out.resolve() / name) for name in ours):
        raise InputError(f"--out: writing to {out} would replace the input; choose another")


def write_sorting(
    out: Path,
    findings: Findings,
    material: Material,
    folders: set[str],
    ledger: Ledger,
    previous: Previous,
    is_extended: bool,
) -> Iterator[str]:
    """Yields what to tell the user."""
    manifest = Manifest(out)
    with manifest.writing(GROUP) as outputs:
        # Staged first and together, so that they are also replaced together.
        with atomic(outputs.path(ASSIGNMENTS), durable=True) as file:
            file.write(assignments_bytes(findings))
        ledger.heading.stamp = str(stamp(outputs.path(ASSIGNMENTS)))
        with atomic(outputs.path(LEDGER), durable=True) as file:
            ledger.save(file)

        free = FreeNames(out, manifest.stamps(GROUP))
        stage_review(outputs, free, findings, material.thumbnails, material.layout, ledger.heading)
        if material.thumbnails:
            for number in findings.groups:
                path = outputs.path(free.claim(f"{SHEETS}/{cluster_label(number)}.png"))
                draw_sheet(findings, number, material.thumbnails).save(path, compress_level=1)
        n_last = keep_last_copies(outputs, free, material.ids)
        if material.files and COPIES in folders:
            stage_copies(outputs, free, findings, material.files, material.ids)
        if material.files and LINKS in folders:
            stage_links(outputs, free, findings, material.files)

        if previous.stamp and (previous.is_edited or not is_extended):
            yield f"The earlier {ASSIGNMENTS} is kept as {set_aside(out)}."
        manifest.adopt(GROUP, [ASSIGNMENTS, LEDGER])
        if not previous.is_current(out):
            raise InputError(f"{out / ASSIGNMENTS} was saved meanwhile: run this again to read it")
    if n_last:
        yield f"{COPIES}/ keeps {count_of(n_last, 'file')} whose original is gone or has changed."
    tops = [SHEETS] * bool(material.thumbnails) + sorted(folders) * bool(material.files)
    yield f"Written to {out}: " + ", ".join([ASSIGNMENTS, REVIEW, *(f"{top}/" for top in tops)])
