"""Everything that a sorting has found out, in the order of the images."""

import functools
import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..scores.metrics import NOISE
from .neighbours import members_of


@dataclass
class Findings:
    paths: list[str]
    clusters: np.ndarray
    names: dict[int, str]
    typicality: np.ndarray
    originals: np.ndarray  # the index of the image that each is a copy of, or -1
    notes: dict[str, np.ndarray]

    @functools.cached_property
    def groups(self) -> dict[int, np.ndarray]:
        """Each cluster's images, the most typical first."""
        return {
            number: rows[np.argsort(-self.typicality[rows], kind="stable")]
            for number, rows in members_of(self.clusters).items()
        }

    @functools.cached_property
    def root(self) -> str:
        """The folder that all the paths begin with, up to its last separator."""
        shared = os.path.commonprefix(self.paths)  # noqa: RUF071 - they need not be real paths
        return shared[: shared.rfind(os.sep) + 1]

    def title(self, number: int) -> str:
        return f"{cluster_label(number)} {self.names.get(number, '')}".strip()

    def table(self) -> dict[str, list[Any]]:
        clusters = self.clusters.tolist()
        return {
            "path": self.paths,
            "cluster": clusters,
            "name": [self.names.get(number, "") for number in clusters],
            "typicality": self.typicality.tolist(),
            "duplicate_of": [self.paths[i] if i >= 0 else "" for i in self.originals.tolist()],
            **{title: cells.tolist() for title, cells in self.notes.items()},
        }


def cluster_label(number: int) -> str:
    return "noise" if number == NOISE else f"cluster-{number:02d}"


def count_of(count: int | np.integer, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
