"""One method's runs on one data set."""

import collections
import functools
import statistics
from dataclasses import dataclass

import numpy as np

from ..store.agreement import is_collapsed
from ..store.records import Run

_MOST_SEEDS_LISTED = 10


@dataclass
class Cell:
    attempts: list[Run]
    aggregate: str = "mean"

    @functools.cached_property
    def runs(self) -> list[Run]:
        """The measurements. A deterministic method has one, however many seeds were asked for."""
        done = [run for run in self.attempts if run.status == "ok"]
        return done[:1] if all(run.deterministic for run in done) else done

    @property
    def is_exact(self) -> bool:
        return bool(self.runs) and self.runs[0].deterministic

    @functools.cached_property
    def collapsed(self) -> list[Run]:
        return [run for run in self.runs if is_collapsed(run)]

    @functools.cached_property
    def best(self) -> Run:
        """The seed with the best ACC or, without labels, the best merit."""
        return max(self.runs, key=_quality)

    @property
    def pictured(self) -> Run:
        """The run whose pictures go with the table."""
        if self.aggregate == "best":
            return self.best
        return sorted(self.runs, key=_quality)[(len(self.runs) - 1) // 2]

    @property
    def pictured_phrase(self) -> str:
        run = self.pictured
        if len(self.runs) == 1:
            return (
                "the one run of a deterministic method" if self.is_exact else seed_list([run.seed])
            )
        rank = "best" if self.aggregate == "best" else "median"
        score = "ACC" if "acc" in run.scores else "merit" if "merit" in run.scores else "silhouette"
        return f"seed {run.seed}, the {rank} of {len(self.runs)} by {score}"

    def values(self, metric: str) -> np.ndarray:
        return np.array([run.scores[metric] for run in self.runs if metric in run.scores])

    def mean(self, metric: str) -> float | None:
        values = self.values(metric)
        return float(values.mean()) if len(values) else None

    def shown(self, metric: str, aggregate: str | None = None) -> float | None:
        """The mean, or the score of the best seed."""
        if (aggregate or self.aggregate) == "best" and self.runs:
            return self.best.scores.get(metric)
        return self.mean(metric)

    def spread(self, metric: str) -> float | None:
        values = self.values(metric)
        return float(values.std(ddof=1)) if len(values) > 1 else None

    @functools.cached_property
    def times(self) -> dict[str, float]:
        """The mean seconds of one seed, on each kind of hardware that ran some."""
        times = collections.defaultdict(list)
        for run in self.runs:
            times[hardware(run)].append((run.encode_seconds or 0) + (run.cluster_seconds or 0))
        return {name: statistics.fmean(seconds) for name, seconds in times.items()}

    @property
    def seconds(self) -> float | None:
        """None where the seeds ran on different hardware."""
        return next(iter(self.times.values())) if len(self.times) == 1 else None


def hardware(run: Run) -> str:
    found = run.environment.get("hardware", {})
    names = " and ".join(str(found[kind]) for kind in ("cpu", "gpu") if kind in found)
    return f"{names}, {found.get('cores')} cores" if found else "unknown hardware"


def seed_list(seeds: list[int]) -> str:
    if len(seeds) > _MOST_SEEDS_LISTED:
        return f"{len(seeds)} seeds"
    return f"seed{'s' * (len(seeds) > 1)} {', '.join(map(str, seeds))}"


def _quality(run: Run) -> tuple[float, bool, float]:
    label_free = run.scores.get("merit", run.scores.get("silhouette", 0))
    return run.scores.get("acc", 0), not is_collapsed(run), label_free
