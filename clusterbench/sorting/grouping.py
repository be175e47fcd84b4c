"""Giving every image a cluster: all of them by a run, or only the new ones."""

import functools
from collections.abc import Callable

import numpy as np

from ..errors import MethodFailed
from ..pipeline import Encoded, Pipeline
from ..plan.steps import PlannedRun
from ..report.document import chosen_counts
from ..scores.metrics import NOISE
from .extension import extend
from .findings import count_of
from .ledger import UNSORTED, Ledger, Recipe

Say = Callable[[str], object]


def is_new_count(wanted: int | str, ledger: Ledger) -> bool:
    """Neither what was asked for before, nor what is there."""
    clusters = ledger.entries.clusters
    return wanted not in (ledger.heading.recipe.n_clusters, len(np.unique(clusters[clusters >= 0])))


def group_anew(
    pipeline: Pipeline, planned: PlannedRun, ledger: Ledger, recipe: Recipe, say: Say
) -> Encoded:
    """Numbers go by size, the largest first."""
    pipeline.execute([planned])
    run = pipeline.store.run(planned.id)
    if run is None or run.status != "ok":
        raise MethodFailed(run.error if run else "the result could not be read back")
    clusters = ledger.entries.clusters
    is_open = clusters == UNSORTED
    labels, which, sizes = np.unique(
        pipeline.store.labels(run)[is_open], return_inverse=True, return_counts=True
    )
    by_size = [index for index in np.argsort(-sizes, kind="stable") if labels[index] != NOISE]
    numbers = np.full(len(labels), NOISE)
    numbers[by_size] = ledger.new_numbers(len(by_size))
    clusters[is_open] = numbers[which]
    # A later step may merge the clusters that an earlier one chose.
    for line in chosen_counts(run, only=len(labels))[:1]:
        say(line)
    for flag in run.flags if len(clusters) > 2 else ():
        say(f"warning: {flag}")
    encoded = pipeline.features(planned)
    recipe.model, recipe.n_fitted = encoded.model, len(clusters)
    ledger.heading.recipe = recipe
    return encoded


def group_the_new(
    pipeline: Pipeline,
    planned: PlannedRun,
    ledger: Ledger,
    recipe: Recipe,
    originals: np.ndarray,
    say: Say,
) -> Encoded:
    earlier, clusters = ledger.heading.recipe, ledger.entries.clusters
    if earlier.encoder and recipe.method != earlier.method:
        say("The groups were made by another method or seed, and stay. --fresh starts again.")
    # An encoder that learnt from under half of today's images learns again.
    is_kept = recipe.method == earlier.method and 2 * earlier.n_fitted >= len(clusters)
    encoded = pipeline.features(planned, earlier.model if is_kept and recipe.encoder else None)
    recipe.model = encoded.model
    recipe.n_fitted = earlier.n_fitted if encoded.model == earlier.model else len(clusters)
    ledger.heading.recipe = recipe

    is_new, n_before = clusters == UNSORTED, len(np.unique(clusters[clusters != UNSORTED]))
    extend(ledger, encoded.features, originals, functools.partial(pipeline.cluster, planned))
    n_founded = len(np.unique(clusters)) - n_before
    added = f"placed {is_new.sum():,} new" if is_new.any() else "found no new ones"
    founded = f", founding {count_of(n_founded, 'new cluster')}" * bool(n_founded)
    say(f"Kept {count_of(np.count_nonzero(~is_new), 'image')} in place, and {added}{founded}.")
    if is_new.mean() > 0.5:
        say("Most of the images are new, so --fresh may find better groups.")
    return encoded
