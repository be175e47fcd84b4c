"""What a report was asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..errors import InputError, unknown
from ..experiment.presentation import Presentation
from ..store.records import ExperimentInfo

_CHOICES = {"aggregate": ("mean", "best"), "test": ("welch", "paired", "bootstrap")}


@dataclass(frozen=True)
class Options:
    metrics: str | Sequence[str] | None = None
    aggregate: str = "mean"
    baseline: str | None = None
    test: str = "welch"
    margin: float = 0.01  # scores that differ by less are close
    # Where these are None, the experiment file's [table] decides.
    rename: Mapping[str, str] | str | Sequence[str] | None = None
    only: str | Sequence[str] | None = None
    datasets: str | Sequence[str] | None = None
    columns: str | Sequence[str] | None = None
    percent: bool | None = None

    def __post_init__(self) -> None:
        for name, allowed in _CHOICES.items():
            if getattr(self, name) not in allowed:
                raise unknown(f"--{name}", getattr(self, name), allowed)
        if not 0 < self.margin < 1:
            raise InputError(
                f"--margin is a fraction, such as 0.01 for one point: not {self.margin}"
            )
        if self.metrics and self.columns:
            raise InputError("--columns names the metrics too, so leave out --metrics")


def stored_table(experiments: list[ExperimentInfo]) -> Presentation:
    """The [table] of the latest experiment that has one, as its command last gave it."""
    last = {info.command: info for info in experiments}
    current = (info.table for info in experiments if info is last[info.command])
    tables = [table for table in current if table != Presentation()]
    return tables[-1] if tables else Presentation()
