"""Looking at the input, and settling on a method for it."""

from pathlib import Path

from ..data.snapshot import LoadFailure, Snapshot
from ..errors import InputError, MethodFailed
from ..pipeline import Pipeline
from ..plan.steps import PlannedRun
from .grouping import Say
from .ledger import Recipe
from .outputs import require_apart
from .request import Request, recipe_of
from .thumbnails import THUMBNAIL_SIDE

_ENOUGH_TO_LEARN = 3


def plan_sorting(
    pipeline: Pipeline, request: Request, before: Recipe, say: Say
) -> tuple[PlannedRun, Snapshot, Recipe]:
    inventory = pipeline.inventory()
    if isinstance(inventory, LoadFailure):
        raise MethodFailed(inventory.error)
    if (request.links or request.copy) and inventory.kind != "files":
        raise InputError("--links and --copy need image files, not arrays")
    if request.links and inventory.unpacked:
        raise InputError("--links cannot lead into an archive: use --copy")
    for source in inventory.sources[:1]:
        require_apart(Path(source), pipeline.experiment.out)

    are_few = len(pipeline.cache.read(inventory.arrays["indices"])) < _ENOUGH_TO_LEARN
    title, pipeline.experiment = request.experiment(before, inventory.kind == "table" or are_few)
    planned, *others = pipeline.plan([THUMBNAIL_SIDE])
    if others:
        raise InputError("a sweep needs `clusterbench run`: give a single method here")
    say(f"Using {title}: {planned.row.title}")
    recipe = recipe_of(pipeline.experiment)
    if are_few and request.encoder is None:  # not a choice to hold later sortings to
        recipe.encoder, recipe.clusterer = before.encoder, before.clusterer
    assert planned.snapshot
    return planned, planned.snapshot, recipe
