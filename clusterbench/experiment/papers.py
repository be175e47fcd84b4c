"""Published figures and claims that an experiment quotes. They never enter a measured table."""

import csv
from pathlib import Path
from typing import Literal

import pydantic


class Figure(pydantic.BaseModel):
    method: str
    dataset: str
    metric: str
    value: float


class Paper(pydantic.BaseModel, extra="forbid"):
    source: str
    aggregate: Literal["mean", "best"] = "mean"  # how the paper combined its trials
    figures: list[Figure] = []
    rows: dict[str, str] = {}  # our method: the paper's name for it


class Claim(pydantic.BaseModel, extra="forbid"):
    better: str
    than: str
    metric: str = "acc"
    published_p: float | None = None


def read_figures(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
