"""Taking a person's changes to `assignments.csv` into the ledger.

A change is whatever differs from the ledger. An image whose row is gone stays as it was.
"""

import collections
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from .assignments import Saved
from .ledger import UNSORTED, Entries, Ledger
from .row_matching import find_entries


@dataclass(slots=True)
class _Line:
    number: int
    before: int
    cluster: int
    name: str
    is_typed: bool  # the name is not just what the row came with

    @property
    def has_stayed(self) -> bool:
        return self.cluster == self.before


def take_edits(ledger: Ledger, saved: Saved) -> None:
    was_empty = not len(ledger.entries)
    rows = find_entries(ledger, saved)
    entries, names = ledger.entries, ledger.heading.names
    lines = list(_lines(saved, entries[rows], names))
    ledger.new_numbers(0)
    ledger.heading.next_number = max([ledger.heading.next_number, *(x.cluster + 1 for x in lines)])
    _leave_names_behind(lines)
    _move_strays_by_name(lines, names)
    _name_groups(lines, names)
    _place_by_name(lines, ledger)

    clusters = np.array([line.cluster for line in lines], int)
    if not was_empty:
        entries.is_placed[rows] |= clusters != entries.clusters[rows]
        entries.is_placed[rows] &= clusters != UNSORTED
    entries.clusters[rows] = clusters
    cells = zip(saved.clusters, saved.names or [""] * len(lines), clusters.tolist())
    for row, (cell, name, cluster) in zip(rows, cells):
        entries.stale_clusters[row] = "" if cell == cluster else cell
        entries.stale_names[row] = "" if cell == cluster and name == names.get(cluster) else name
    for title, notes in saved.notes.items():
        entries.notes[title] = entries.note(title)
        entries.notes[title][rows] = notes
    entries.notes = {title: cells for title, cells in entries.notes.items() if any(cells)}
    in_use = set(np.unique(entries.clusters).tolist())
    ledger.heading.names = {number: n for number, n in names.items() if n and number in in_use}


def _lines(saved: Saved, entries: Entries, names: dict[int, str]) -> Iterator[_Line]:
    if not _is_old_version(saved, entries, names):
        entries.stale_clusters[:] = entries.stale_names[:] = ""
    for index, (cell, before) in enumerate(zip(saved.clusters, entries.clusters.tolist())):
        name, stale_name = saved.names[index] if saved.names else "", entries.stale_names[index]
        if (cell, name) == (entries.stale_clusters[index], stale_name) != ("", ""):
            cell, name = before, names.get(before, "")
        cluster = cell if isinstance(cell, int) else UNSORTED
        old_name = names.get(cluster if before == UNSORTED else before, "")
        if cell and isinstance(cell, str):
            yield _Line(saved.lines[index], before, cluster, cell, is_typed=True)
        else:
            name = name if saved.names else old_name
            is_typed = name not in ("", old_name, stale_name)
            if is_typed and cluster != before:  # on a row that moves, spelling renames nothing
                is_typed = _key(name) not in (_key(old_name), _key(names.get(cluster, "")))
            yield _Line(saved.lines[index], before, cluster, name, is_typed)


def _is_old_version(saved: Saved, entries: Entries, names: dict[int, str]) -> bool:
    """Whether the rows that we overruled are still mostly as they were read, not as we wrote them."""
    votes = 0
    for index in np.flatnonzero((entries.stale_clusters != "") | (entries.stale_names != "")):
        cells = saved.clusters[index], saved.names[index] if saved.names else ""
        cluster, stale = int(entries.clusters[index]), entries.stale_clusters[index]
        votes += cells[0] in (stale, cluster) and cells[1] == entries.stale_names[index]
        votes -= cells == (cluster, names.get(cluster, ""))
    return votes > 0


def _leave_names_behind(lines: list[_Line]) -> None:
    """A name that was filled down a group does not go along with a row that then leaves it."""
    given = {(line.cluster, line.name) for line in lines if line.has_stayed}
    for line in lines:
        if line.cluster not in (line.before, UNSORTED) and (line.before, line.name) in given:
            line.is_typed = False


def _move_strays_by_name(lines: list[_Line], names: dict[int, str]) -> None:
    """A few of a named group's images are given another group's name: they are to go there."""
    kept = {x.cluster for x in lines if x.has_stayed and x.name and x.name == names.get(x.cluster)}
    numbers = {_key(names[number]): number for number in sorted(kept, reverse=True)}
    for line in lines:
        if line.is_typed and line.has_stayed and line.cluster in kept:
            target = numbers.get(_key(line.name), line.cluster)
            if target != line.cluster:
                line.cluster, line.name = target, names[target]


def _name_groups(lines: list[_Line], names: dict[int, str]) -> None:
    groups, destinations = collections.defaultdict(list), collections.defaultdict(set)
    for line in lines:
        groups[line.cluster].append(line)
        destinations[line.before].add(line.cluster)
    groups.pop(UNSORTED, None)
    taken, borne = set(names.values()), {line.name for line in lines if line.has_stayed}
    for number, members in groups.items():
        typed = {x.name: x.number for x in members if x.is_typed and x.name != names.get(number)}
        stayed = {line.name for line in members if line.has_stayed}
        # A group that is renumbered, or merged into one without a name, brings its name along.
        brought = [
            x.name
            for x in members
            if x.name and (destinations[x.before] == {number} or not (stayed or x.name in borne))
        ]
        if len(typed) > 1:
            first, second, *_ = (f"'{name}' on line {line}" for name, line in typed.items())
            raise InputError(
                f"cluster {number} has two new names, {first} and {second}: keep one, "
                "or give some of its images a new cluster number"
            )
        if typed:
            names[number] = next(iter(typed))
        elif len(stayed) == 1 and any(stayed) and not stayed & taken:  # back to a former name
            names[number] = stayed.pop()
        elif not any(stayed) and (stayed or destinations[number] or not names.get(number)):
            # Its own images have left, or bear no name.
            names[number] = brought[0] if brought else ""


def _place_by_name(lines: list[_Line], ledger: Ledger) -> None:
    """Rows with a name and no number go to the group of that name, which may be new."""
    names = ledger.heading.names
    numbers = {_key(names[number]): number for number in sorted(names, reverse=True)}
    for line in lines:
        if line.cluster == UNSORTED and line.is_typed:
            if _key(line.name) not in numbers:
                numbers[_key(line.name)] = number = int(ledger.new_numbers(1)[0])
                names[number] = line.name
            line.cluster = numbers[_key(line.name)]


def _key(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")
