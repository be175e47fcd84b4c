"""Sentences that tell the user what a reader passed over."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence


def some(names: Iterable[str], most: int = 10) -> str:
    names = list(names)
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def passed_over(names: Sequence[str], why: str) -> list[str]:
    """One remark, or none. Names are grouped by extension, so that no kind hides behind another."""
    kinds = defaultdict(list)
    for name in names:
        kinds[os.path.splitext(name)[1].lower()].append(name)
    listed = some(
        (
            some(group) + f" {extension}" * (len(group) > 10 and bool(extension))
            for extension, group in kinds.items()
        ),
        most=20,
    )
    count = f"{len(names):,} file{'s' * (len(names) > 1)}"
    return [f"Passed over {count} {why}: {listed}."] if names else []


def ignored(names: Sequence[str], what: str) -> list[str]:
    return [f"Ignored the {what}{'s' * (len(names) > 1)} {some(names, 30)}."] if names else []
