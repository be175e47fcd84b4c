"""Which rows and data sets a report shows, in what order, and under which names."""

import collections
import contextlib
import re
from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath

from ..errors import InputError, unknown
from ..experiment import spec
from ..experiment.presentation import Presentation
from ..files.text import matches
from ..store.records import Run
from .options import Options


class Naming:
    """`methods` and `datasets` map the stored names of those shown to the names shown, in order.

    An option that names nothing is an error. In an experiment's [table] it is only a remark, since
    that run may not have been done yet.
    """

    def __init__(self, runs: list[Run], options: Options, stored: Presentation) -> None:
        self.remarks: list[str] = []
        self._methods = {run.method: run.method for run in runs}
        self._datasets = {run.dataset: run.dataset for run in runs}
        self._apply(stored.rename, is_stored=True)
        self._apply(self._renames(options.rename), is_stored=False)
        self.methods = self._select("only", self._methods, options.only, stored.only)
        self.datasets = self._select("datasets", self._datasets, options.datasets, stored.datasets)
        for shown in (self.methods, self.datasets):
            for name, count in collections.Counter(shown.values()).items():
                if count > 1:
                    both = " and ".join(old for old, new in shown.items() if new == name)
                    raise InputError(f"--rename: {both} would share the name '{name}'")

    def baseline(self, name: str) -> str:
        """The shown name of the one method that `name` stands for."""
        found = [m for m in self._called(name, self._methods) if m in self.methods]
        if len(found) > 1:
            raise InputError(f"--baseline: '{name}' could be {' or '.join(sorted(found))}")
        if not found:
            raise unknown("--baseline method", name, self.methods.values())
        return self.methods[found[0]]

    def short(self, dataset: str) -> str:
        """A data set's shown name; for a path, only its last part where that tells it apart."""
        if self.datasets[dataset] != dataset:
            return self.datasets[dataset]
        tails = [short_path(name) for name in self.datasets.values()]
        return short_path(dataset) if tails.count(short_path(dataset)) == 1 else dataset

    def _called(self, text: str, names: dict[str, str]) -> list[str]:
        """Those with this name, stored or shown; failing that, as their encoder or their sweep."""
        forms = {text, _normal_form(text)}
        is_data = names is self._datasets
        found = [
            old
            for old, new in names.items()
            if forms & {old, new, short_path(old) if is_data else old}
        ]
        for ending in "[" if is_data else "/[":
            found = found or [
                old for old in names if old.startswith(tuple(f + ending for f in forms))
            ]
        return found

    def _renames(self, given: Mapping[str, str] | str | Sequence[str] | None) -> dict[str, str]:
        if isinstance(given, Mapping):
            return dict(given)
        renames = {}
        for text in [given] if isinstance(given, str) else given or ():
            # Both sides may hold "=", as in net[lam=1]=Ours (λ=1).
            cuts = [(text[: m.start()].strip(), text[m.end() :]) for m in re.finditer("=", text)]
            cuts = [(old, new) for old, new in cuts if old.count("[") == old.count("]")]
            if not cuts:
                raise InputError(f"--rename: expected OLD=NEW, not '{text}'")
            tables = self._methods, self._datasets
            known = [cut for cut in cuts if any(self._called(cut[0], names) for names in tables)]
            old, new = known[-1] if known else cuts[0]
            renames[old] = new
        return renames

    def _apply(self, renames: dict[str, str], is_stored: bool) -> None:
        changes: list[tuple[bool, dict[str, str], str, str]] = []
        for old, text in renames.items():
            if not (new := text.strip()):
                raise InputError(f"--rename: the new name for '{old}' is empty")
            found = [(names, self._called(old, names)) for names in (self._methods, self._datasets)]
            if not any(rows for _, rows in found):
                self._missing("rename", old, [*self._methods, *self._datasets], is_stored)
            for names, rows in found:
                for row in rows:  # several keep what tells them apart
                    start = old if row.startswith(old) else _normal_form(old)
                    rest = row.removeprefix(start) if len(rows) > 1 else ""
                    changes.append((len(rows) == 1, names, row, new + rest))
        for _, names, row, new in sorted(changes, key=lambda change: change[0]):
            names[row] = new  # a row's own new name comes last, and wins

    def _select(
        self,
        option: str,
        names: dict[str, str],
        given: str | Sequence[str] | None,
        stored: list[str],
    ) -> dict[str, str]:
        chosen = []
        for text in [given] if isinstance(given, str) else given or stored:
            for pattern in [text] if self._matching(text, names) else _listed(text):
                if not (found := self._matching(pattern, names)):
                    self._missing(option, pattern, list(names.values()), is_stored=not given)
                chosen += found
        return {old: names[old] for old in chosen or names}

    def _matching(self, pattern: str, names: dict[str, str]) -> list[str]:
        # A data set's path may start with anything, and a method may end with any clusterer.
        wider = f"*/{pattern}" if names is self._datasets else f"{pattern}/*"
        return self._called(pattern, names) or [
            old
            for old, new in names.items()
            if matches(pattern, old) or matches(pattern, new) or matches(wider, old)
        ]

    def _missing(self, option: str, text: str, known: list[str], is_stored: bool) -> None:
        if not is_stored:
            raise unknown(f"--{option} name", text, known)
        self.remarks.append(
            f"In the experiment's [table], {option} has '{text}', which names nothing."
        )


def short_path(dataset: str) -> str:
    path, bracket, settings = dataset.partition("[")
    return (PureWindowsPath(path).name or path) + bracket + settings  # it splits at either slash


def _listed(text: str) -> list[str]:
    with contextlib.suppress(InputError):
        return spec.split(text, ",")
    return [text]


def _normal_form(text: str) -> str:
    with contextlib.suppress(InputError):
        return "/".join(spec.format_chain(spec.parse(part)) for part in spec.split(text, "/"))
    return text
