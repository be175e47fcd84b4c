"""A folder for each group, of links to the originals or of copies of them."""

import itertools
import os
import re
import shutil
import tempfile
import unicodedata
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np

from ..errors import InputError
from ..files.manifest import STAMP_LENGTH, Outputs, link_stamp, stamp
from .findings import Findings, cluster_label

LINKS, COPIES = "links", "copies"
_UNSAFE = re.compile(r'[\s<>:"/\\|?*\x00-\x1f\x7f]+')
_LONGEST_NAME, _LONGEST_STEM = 60, 230  # characters; bytes


class FreeNames:
    """Hands out names that no other file has, on systems that ignore case too."""

    def __init__(self, out: Path, ours: dict[str, list[str]]) -> None:
        self.out, self.ours = out, ours
        self._given: set[str] = set()
        self._numbers: dict[str, Iterator[int]] = {}

    def claim(self, wanted: str, content: str = "") -> str:
        """`wanted`, or with a number added. `content` is the stamp of what is to go there."""
        name = wanted
        while not self._is_free(name, content):
            number = next(self._numbers.setdefault(_folded(wanted), itertools.count(2)))
            path = PurePosixPath(wanted)
            stem = os.fsencode(path.stem)[:_LONGEST_STEM].decode(errors="ignore")
            name = str(path.with_name(f"{stem}-{number}{path.suffix}"))
        self.reserve(name)
        return name

    def reserve(self, name: str) -> None:
        self._given.add(_folded(name))

    def _is_free(self, name: str, content: str) -> bool:
        if _folded(name) in self._given:
            return False
        stamps = self.ours.get(name, [])
        return stamps == [content] or stamp(self.out / name) in (None, content, *stamps)


def require_links(out: Path) -> None:
    with tempfile.TemporaryDirectory(prefix=".", dir=out) as folder:
        try:
            os.symlink(out, os.path.join(folder, "link"))
        except OSError as error:
            raise InputError(
                f"--links: cannot make links in {out} ({error.strerror}). Use --copy, "
                "or on Windows turn on Developer Mode"
            ) from None


def stage_links(outputs: Outputs, free: FreeNames, findings: Findings, files: list[str]) -> None:
    for row, wanted in _places(LINKS, findings):
        target = os.path.realpath(files[row])
        _stage(outputs, free, wanted, link_stamp(target), partial(os.symlink, target))


def stage_copies(
    outputs: Outputs, free: FreeNames, findings: Findings, files: list[str], ids: np.ndarray
) -> None:
    for row, wanted in _places(COPIES, findings):
        _stage(outputs, free, wanted, _content(ids, row), partial(_copy, files[row]))


def keep_last_copies(outputs: Outputs, free: FreeNames, ids: np.ndarray) -> int:
    """A copy whose original is gone may be all that is left of it. Returns how many there are."""
    copies = {name: stamps for name, stamps in free.ours.items() if name.startswith(f"{COPIES}/")}
    present = {_content(ids, row) for row in range(len(ids))} if copies else set()
    last = [n for n in copies if present.isdisjoint(copies[n]) and (free.out / n).is_file()]
    for name in last:
        outputs.keep(name)
        free.reserve(name)
    return len(last)


def _stage(
    outputs: Outputs, free: FreeNames, wanted: str, content: str, make: Callable[[Path], object]
) -> None:
    name = free.claim(wanted, content)
    if free.ours.get(name) == [content] and os.path.lexists(free.out / name):
        outputs.keep(name)
    else:
        make(outputs.path(name))


def _places(top: str, findings: Findings) -> Iterator[tuple[int, str]]:
    for number, rows in findings.groups.items():
        name = _UNSAFE.sub("-", findings.names.get(number, ""))[:_LONGEST_NAME].strip("-.")
        folder = f"{cluster_label(number)}-{name}".rstrip("-")
        for row in np.sort(rows).tolist():
            yield row, f"{top}/{folder}/{os.path.basename(findings.paths[row])}"


def _copy(original: str, path: Path) -> None:
    """With its date, but not its permissions: Windows cannot remove a read-only file."""
    shutil.copyfile(original, path)
    status = os.stat(original)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def _content(ids: np.ndarray, row: int) -> str:
    """The file's stamp: it and the id are both the start of its SHA-256."""
    return ids[row : row + 1].tobytes().hex()[:STAMP_LENGTH]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
