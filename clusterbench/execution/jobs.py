"""From steps to the jobs that the cache still needs."""

from collections.abc import Iterable

from ..data.snapshot import Feed, Split
from ..files.cache import Cache
from ..plan.steps import Step
from .feeding import gather
from .per_image import PerImageJob
from .runner import Job
from .whole import WholeJob, is_cached


def missing_steps(goals: Iterable[Step], cache: Cache) -> dict[Step, list[Split]]:
    """The steps that the goals need and the cache lacks, inputs first, with their splits."""
    missing: dict[Step, list[Split]] = {}
    checked: set[tuple[Step, Split]] = set()

    def require(step: Step, split: Split) -> None:
        if (step, split) in checked:
            return
        checked.add((step, split))
        splits: list[Split] = [split] if step.node.is_clusterer else [split, "test"]
        splits = list(dict.fromkeys(missing.get(step, []) + splits))
        # Also behind a cached step, since a run's record accounts for every step that led to it.
        for parent in step.parents:
            require(parent, step.fit_split)
        if step in missing or not is_cached(step, splits, cache):
            missing[step] = splits

    for goal in goals:
        require(goal, "test")
    return missing


def jobs_for(
    steps: dict[Step, list[Split]], cache: Cache, timeout: float | None
) -> dict[Step | str, list[Job]]:
    """For each step and each array of images, its jobs; the last of them completes it."""
    jobs: dict[Step | str, list[Job]] = {}
    last_with_rows: dict[str, Job] = {}
    for step, splits in steps.items():
        job: Job
        if step.rows_key:
            job = PerImageJob(step, splits, cache, timeout)
            # Subsets of one data set share most of their images, which are encoded once.
            job.follows = [last_with_rows[step.rows_key]] if step.rows_key in last_with_rows else []
            last_with_rows[step.rows_key] = job
        else:
            job = whole = WholeJob(step, splits, cache, timeout)
            sources: list[Step | str] = list(step.parents)
            for feed in (source for source in step.inputs if isinstance(source, Feed)):
                for split in whole.read_splits:
                    sources.append(name := feed.name(split))
                    if name not in jobs:
                        jobs[name] = gather(cache, feed, feed.snapshot.shuffled(split), name)
            job.needs = [need for source in sources for need in jobs.get(source, [])[-1:]]
        job.is_step = True
        jobs[step] = [job]
    return jobs
