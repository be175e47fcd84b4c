"""Writes methods.md from the registry. A test checks that the page is current."""

import inspect
import pkgutil
from pathlib import Path

from clusterbench.experiment.spec import format_value
from clusterbench.methods.registry import Registry

PAGE = Path(__file__).with_name("methods.md")
INTRODUCTION = """\
# Methods

Generated from the registry by `make docs`. Defaults are those of the `standard` budget. The harness
supplies `n_clusters`, `random_state` and `device`. Data sets also take the parameters in
[own images](own-images.md#parameters).

A trained method stops after `epochs` or `steps`, whichever comes first. With neither, it takes
`effort` times its usual steps. Sets of under 50,000 images get fewer, by the square root of their
share, down to a floor. `precision=auto` is bfloat16 where the hardware multiplies it natively.
"""


def settings(params: dict) -> str:
    return ", ".join(f"`{name}={format_value(value)}`" for name, value in params.items())


def entry(name: str, cls: type) -> str:
    defaults = {
        parameter.name: parameter.default
        for parameter in inspect.signature(cls).parameters.values()
        if parameter.name not in ("n_clusters", "random_state", "device")
    }
    facts = [f"Parameters: {settings(defaults)}."] if defaults else []
    facts += [f"Usual steps: {cls.usual_steps:,}."] if hasattr(cls, "usual_steps") else []
    facts += [
        f"`{budget}`: {settings(params)}." for budget, params in getattr(cls, "budgets", {}).items()
    ]
    return "\n\n".join(
        filter(None, [f"### `{name}`", inspect.getdoc(cls), "\n".join(f"- {f}" for f in facts)])
    )


def page() -> str:
    sections = [INTRODUCTION.rstrip()]
    for kind, title in (
        ("encoder", "Encoders"),
        ("clusterer", "Clusterers"),
        ("dataset", "Data sets"),
    ):
        sections.append(f"## {title}")
        for name, (offer, *_) in Registry().offers[kind].items():
            if offer.package == "clusterbench":
                sections.append(entry(name, pkgutil.resolve_name(offer.target)))
    return "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
