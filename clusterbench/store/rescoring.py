"""Scores follow from the stored labels, so a change to their code needs no run done again."""

import numpy as np

from ..methods.code import core_digest
from ..scores import metrics
from .records import Run


def scoring_version() -> str:
    return core_digest("scores.metrics", "store.rescoring")


def labelled_scores(true: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    is_labelled = true >= 0
    return metrics.score(true[is_labelled], predicted[is_labelled])


def is_outdated(run: Run) -> bool:
    """Format 1 names no version, and is shown as it was stored."""
    return run.status == "ok" and run.scoring not in ("", scoring_version())


def rescore(run: Run, true: np.ndarray | None, predicted: np.ndarray) -> None:
    if true is not None:
        run.scores |= labelled_scores(true, predicted)
        run.scoring = scoring_version()
