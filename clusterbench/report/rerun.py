"""The commands that bring a page up to date where it is."""

import dataclasses
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

from .analysis import Analysis
from .options import Options


def page_commands(analysis: Analysis, out: Path) -> list[str]:
    """A stored command leaves out its folder, since that may have moved."""
    stores = analysis.results.stores
    runs = [
        f"{info.command} --out {shlex.quote(str(store.out))}"
        if info.command
        else "# Some runs were made from Python objects, and only that program can repeat them."
        for store in stores
        for info in sorted(store.experiments(), key=lambda info: info.started_at)
    ]
    report = ["clusterbench", "report", *(str(store.out) for store in stores), "--format", "html"]
    report += ["--out", str(out)] * (out != analysis.results.out)
    return [*dict.fromkeys(runs), shlex.join([*report, *_flags(analysis.options)])]


def _flags(options: Options) -> Iterator[str]:
    for option in dataclasses.fields(options):
        value, flag = getattr(options, option.name), f"--{option.name.replace('_', '-')}"
        if not value or value == option.default:
            continue
        if isinstance(value, Mapping):
            value = [f"{old}={new}" for old, new in value.items()]
        if isinstance(value, list | tuple) and option.name in ("metrics", "columns"):
            value = ",".join(value)
        for each in value if isinstance(value, list | tuple) else [value]:
            yield from [flag] if each is True else [flag, str(each)]
