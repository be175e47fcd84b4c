"""The files in a folder, without our own, or what operating systems and tools leave lying about."""

import errno
import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from ..errors import InputError
from ..files.manifest import MANIFEST, MARKER, Manifest

_LITTER = {
    "$recycle.bin",
    "#recycle",
    "@eadir",
    "__macosx",
    "__pycache__",
    "desktop.ini",
    "lost+found",
    "system volume information",
    "thumbs.db",
}


def walk(root: str, loops: list[str] | None = None) -> Iterator[str]:
    """In no fixed order. Links that lead in a circle are not followed, and go into `loops`."""
    loops = [] if loops is None else loops
    # Someone who names a folder that we made, such as a sorting's copies, means all that it holds.
    is_wanted = Path(root, MARKER).exists() and not Path(root, MANIFEST).exists()
    ours: set[str] = set()
    pending: list[tuple[str, tuple[str, ...]]] = [(root, (os.path.realpath(root),))]
    while pending:
        folder, trail = pending.pop()
        entries = _entries(folder)
        if MARKER in entries and folder != root and not is_wanted:
            continue
        if MANIFEST in entries:
            ours.update(os.path.join(folder, *n.split("/")) for n in Manifest(Path(folder)).names())
        for name, entry in entries.items():
            if is_litter(name) or entry.path in ours:
                continue
            if entry.is_symlink():
                if _is_loop(entry, trail):
                    loops.append(entry.path)
                elif entry.is_dir():
                    pending.append((entry.path, (*trail, os.path.realpath(entry.path))))
                elif entry.is_file() or not os.path.exists(entry.path):  # named later, if broken
                    yield entry.path
            elif entry.is_dir():
                pending.append((entry.path, (*trail[:-1], os.path.join(trail[-1], name))))
            elif entry.is_file():
                yield entry.path


def _entries(folder: str) -> dict[str, os.DirEntry[str]]:
    try:
        return {entry.name: entry for entry in os.scandir(folder)}
    except OSError as error:
        raise InputError(f"cannot read the folder {folder}: {error.strerror}") from error


def _is_loop(link: os.DirEntry[str], trail: tuple[str, ...]) -> bool:
    """`trail` has the real place of each folder that we left by a link, and of the present one."""
    try:
        if not link.is_dir():
            return False
    except OSError as error:
        if error.errno == errno.ELOOP:
            return True
        raise InputError(f"cannot follow the link {link.path}: {error.strerror}") from error
    target = os.path.realpath(link.path)
    return any(Path(folder).is_relative_to(target) for folder in trail)


def is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _LITTER


def normalise(name: str) -> str:
    """macOS stores accented names decomposed; other systems store them as typed."""
    return unicodedata.normalize("NFC", name)


def sort_key(path: str) -> tuple[str, str]:
    """Folder by folder, the same on every system."""
    return normalise(path).replace(os.sep, "\0"), path
