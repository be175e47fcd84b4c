"""A finished sorting, for Python."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .extension import Voters
from .findings import Findings

if TYPE_CHECKING:
    import pandas as pd


class Sorting:
    """What `clusterbench.cluster` returns. `out` is its folder, and `summary` says what happened."""

    def __init__(
        self,
        out: Path,
        findings: Findings,
        voters: Voters,
        encode: Callable[[Any], np.ndarray],
    ) -> None:
        self.out, self.summary = out, ""
        self._findings, self._voters, self._encode = findings, voters, encode

    @functools.cached_property
    def frame(self) -> "pd.DataFrame":
        """The rows of `assignments.csv`, in the order of the images."""
        import pandas as pd

        # As objects, since Arrow's strings refuse a file name that is not UTF-8.
        frame = pd.DataFrame(self._findings.table(), dtype=object)
        return frame.astype({"cluster": int, "typicality": float})

    @property
    def names(self) -> dict[int, str]:
        """By cluster, for those that a person has named."""
        return dict(self._findings.names)

    def predict(self, images: Any) -> np.ndarray:
        """The nearest cluster for each image. The sorting stays as it is.

        `images` is an array, a list of files, a file or a folder; or rows, if a table was sorted.
        """
        features = self._encode(images)
        return self._voters.vote(features, np.arange(len(features)))[0]

    def __repr__(self) -> str:
        found = self._findings
        return f"<Sorting of {len(found.paths):,} images in {len(found.groups):,} clusters>"
