"""The page on which a person reviews and corrects a sorting."""

import os
from dataclasses import dataclass

import numpy as np

from ..files.manifest import Outputs
from ..pages.render import render_page
from ..plugin.arrays import batches
from .findings import Findings
from .group_folders import FreeNames
from .layout import Layout
from .ledger import Heading
from .thumbnails import Thumbnails

REVIEW, THUMBNAILS = "review.html", "thumbnails"
_ATLAS_COLUMNS = 10


@dataclass(frozen=True)
class ReviewData:
    """What the page's scripts get. The arrays have one value for each image."""

    stamp: str
    root: str
    paths: list[str]
    clusters: np.ndarray
    names: dict[int, str]
    next_number: int
    typicality: np.ndarray
    originals: np.ndarray
    layout: Layout
    has_files: bool
    sizes: np.ndarray  # width, height, width, ...
    slots: np.ndarray  # places in the atlases
    atlases: list[str]
    atlas_columns: int


def stage_review(
    outputs: Outputs,
    free: FreeNames,
    findings: Findings,
    thumbnails: Thumbnails | None,
    layout: Layout,
    heading: Heading,
) -> None:
    # In the order in which they are shown, so that a screenful needs few atlases.
    order = np.concatenate(list(findings.groups.values()))
    atlases = []
    if thumbnails:
        for number, rows in enumerate(batches(order, _ATLAS_COLUMNS**2)):
            atlases.append(free.claim(f"{THUMBNAILS}/{heading.stamp[:8]}-{number}.jpg"))
            thumbnails.atlas(rows, _ATLAS_COLUMNS).save(outputs.path(atlases[-1]), quality=85)
    data = ReviewData(
        heading.stamp,
        findings.root,
        [path[len(findings.root) :] for path in findings.paths],
        findings.clusters,
        findings.names,
        heading.next_number,
        findings.typicality,
        findings.originals,
        layout,
        os.path.isfile(findings.paths[0]),
        thumbnails.sizes.ravel() if thumbnails else np.empty(0),
        np.argsort(order),
        atlases,
        _ATLAS_COLUMNS,
    )
    title = os.path.basename(findings.root.rstrip(os.sep)) if data.has_files else ""
    page = render_page(__package__, REVIEW, data=data, title=title or "Sorting", out=str(free.out))
    outputs.write(REVIEW, page)
