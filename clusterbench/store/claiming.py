"""What a folder's runs need from the cache, so that the rest can go."""

from collections.abc import Iterator

from ..data.snapshot import Feed, frame_key
from ..files.cache import Cache
from ..files.claims import Claim, place_of
from ..files.digest import digest
from ..plan.steps import PlannedRun, Step


def claims_of(runs: list[PlannedRun], cache: Cache) -> list[Claim]:
    """One for each row on each data set. The arrays of shuffled images are quick to make again."""
    claims: dict[tuple[str, str], Claim] = {}
    for run in runs:
        if not (run.step and run.snapshot):
            continue
        experiment, key = run.experiment, (run.source.name, run.version)
        if key not in claims:
            claims[key] = Claim(
                place=place_of(run.source.name, experiment.protocol, experiment.limit),
                data=run.data,
                row=digest(run.row.title, experiment.budget, run.n_clusters),
                version=run.version,
            )
            if keys := {key for step in run.step.lineage for key in _rows_keys(step)}:
                ids = cache.keep(run.snapshot.columns["keys"])
                claims[key].rows = {(rows, ids) for rows in keys}
        claims[key].entries |= {step.key for step in run.step.lineage}
    return list(claims.values())


def _rows_keys(step: Step) -> Iterator[str]:
    if step.rows_key:
        yield step.rows_key
    elif step.snapshot.is_files:
        feeds = (source for source in step.inputs if isinstance(source, Feed))
        yield from (frame_key(step.snapshot.decoded_as(feed.frame)) for feed in feeds)
