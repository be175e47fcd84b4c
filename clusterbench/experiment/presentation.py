"""How an experiment wants its table shown. None of it affects a run."""

import pydantic


class Presentation(pydantic.BaseModel, extra="forbid"):
    rename: dict[str, str] = {}  # methods, encoders and data sets
    only: list[str] = []  # patterns for the rows, in order
    datasets: list[str] = []  # patterns for the groups of columns, in order
    columns: list[str] = []  # metrics, "time" and "seeds"
    percent: bool = False
