"""The sorting that is already in an output folder, and keeping it safe."""

import itertools
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..files.manifest import MARKER, Manifest, stamp
from .assignments import ASSIGNMENTS, read_assignments
from .edits import take_edits
from .ledger import LEDGER, Ledger

GROUP = "sorting"  # in the manifest
_UNLISTED = re.compile(r"sheets/(cluster-\d+|noise)\.png|links/(cluster-\d+|noise)/.*", re.DOTALL)


@dataclass(frozen=True)
class Previous:
    ledger: Ledger  # with the person's edits taken in
    stamp: str | None  # of the assignments.csv that was read
    is_edited: bool

    def is_current(self, out: Path) -> bool:
        return stamp(out / ASSIGNMENTS) == self.stamp


def read_previous(out: Path, fresh: bool) -> Previous:
    manifest, file = Manifest(out), out / ASSIGNMENTS
    is_listed = ASSIGNMENTS in manifest.names()
    is_older = not is_listed and (out / "sheets" / MARKER).exists()  # than manifests are
    if not ((is_listed or is_older) and file.is_file()):
        manifest.require_free([ASSIGNMENTS])
    ledger = Ledger() if fresh else Ledger.load(out / LEDGER)
    found = stamp(file)
    is_edited = found not in (None, ledger.heading.stamp)
    if is_edited and not fresh:
        try:
            take_edits(ledger, read_assignments(file))
        except InputError as error:
            raise InputError(
                f"{file}: {error}. Nothing was changed. "
                "(--fresh would set this file aside and start again.)"
            ) from None
    ledger.new_numbers(0)  # so that missing images' numbers stay theirs
    if is_older:
        _take_over(manifest)
    return Previous(ledger, found, is_edited)


def set_aside(out: Path) -> str:
    """Copy assignments.csv to a name of its own, which is returned."""
    names = (f"earlier/assignments-{number}.csv" for number in itertools.count(1))
    name = next(name for name in names if not os.path.lexists(out / name))
    # A group to itself, so that no later sorting replaces it.
    with Manifest(out).writing(Path(name).stem) as outputs:
        shutil.copyfile(out / ASSIGNMENTS, outputs.path(name))
    return name


def _take_over(manifest: Manifest) -> None:
    """Nothing says whether its sheets were drawn on, so copies of them are kept."""
    out = manifest.out
    found = [*out.glob("sheets/*.png"), *filter(Path.is_symlink, out.glob("links/*/*"))]
    names = list(filter(_UNLISTED.fullmatch, (path.relative_to(out).as_posix() for path in found)))
    with manifest.writing("earlier-sheets") as outputs:
        for name in names:
            if name.startswith("sheets/"):
                shutil.copyfile(out / name, outputs.path(f"earlier/{name}"))
    manifest.adopt(GROUP, [ASSIGNMENTS, *names])
