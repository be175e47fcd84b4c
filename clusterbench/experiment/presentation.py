"""How an experiment wants its table shown. None of it affects a run."""

import pydantic


class Presentation(pydantic.BaseModel, extra="forbid"):
    rename: dict[str, str] = {}
    only: list[str] = []
    percent: bool = False
