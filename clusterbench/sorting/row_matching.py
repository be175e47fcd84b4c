"""Which image each row of a saved `assignments.csv` is about, whatever became of its path."""

import collections
import contextlib
import os
import re

import numpy as np

from ..errors import InputError
from .assignments import Saved, unmangled
from .ledger import Entries, Ledger, Matching
from .recognition import file_name, plain_path


def find_entries(ledger: Ledger, saved: Saved) -> np.ndarray:
    """Each line's entry. A path that is new gets one, in case its image turns up."""
    paths, known = saved.paths, ledger.entries.paths
    matching = Matching(len(paths), len(known))
    matching.match(paths.__getitem__, known.__getitem__)
    matching.match(
        lambda line: plain_path(unmangled(paths[line])),
        lambda row: plain_path(unmangled(known[row])),
    )
    for form in (_as_number, _without_accents, file_name):
        matching.match(
            lambda line, form=form: None if _exists(paths[line]) else form(paths[line]),  # type: ignore[misc]
            lambda row, form=form: form(known[row]),  # type: ignore[misc]
            only_unique=True,
        )
    if len(known) and not matching.is_taken.any():
        raise InputError("it lists none of this sorting's images")
    rows, unknown = matching.partners, np.flatnonzero(matching.partners < 0)
    if len(unknown):
        _refuse_repeats(saved, unknown.tolist(), np.flatnonzero(rows >= 0).tolist())
        _refuse_lost_edits(saved, unknown.tolist(), ledger.entries[~matching.is_taken])
    rows[unknown] = len(known) + np.arange(len(unknown))
    ledger.entries += Entries.blank(paths[line] for line in unknown)
    return rows


def _refuse_repeats(saved: Saved, unknown: list[int], found: list[int]) -> None:
    listed = {plain_path(saved.paths[line]): line for line in found}
    for line in unknown:
        other = listed.get(plain_path(saved.paths[line]), line)
        if saved.clusters[other] != saved.clusters[line]:
            raise InputError(
                f"lines {saved.lines[other]} and {saved.lines[line]} put {saved.paths[line]} "
                "in different clusters: delete one of them"
            )


def _refuse_lost_edits(saved: Saved, unknown: list[int], unlisted: Entries) -> None:
    """An unknown row may be an unlisted image's, with its path spoilt. If so, it must say the same."""
    notes = [unlisted.note(title) for title in saved.notes]
    spare = collections.Counter(zip(unlisted.clusters.tolist(), *notes))
    for line in unknown if spare else ():
        cells = saved.clusters[line], *(column[line] for column in saved.notes.values())
        if not _exists(saved.paths[line]):
            spare[cells] -= 1
            if spare[cells] < 0:
                raise InputError(
                    f"line {saved.lines[line]}: {saved.paths[line]} is not an image of this "
                    "sorting, so its row would have no effect: correct the path, or delete the row"
                )


def _exists(path: str) -> bool:
    return os.path.isabs(path) and os.path.exists(path)


def _as_number(path: str) -> str | None:
    """A spreadsheet saves the id 007 as 7."""
    with contextlib.suppress(ValueError):
        return repr(float(path))
    return None


def _without_accents(path: str) -> str:
    """What every wrong encoding leaves alone."""
    return re.sub(r"[^ ->@-~]+", "?", plain_path(path))
