"""The files in a folder, without what operating systems and tools leave lying about."""

import os
import unicodedata
from collections.abc import Iterator

from ..errors import InputError

OUTPUT_MARKER = ".clusterbench"  # in every folder that we write, so our pictures are never input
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


def walk(folder: str, ancestors: frozenset[str] = frozenset()) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real in ancestors or (ancestors and os.path.exists(os.path.join(folder, OUTPUT_MARKER))):
        return
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        raise InputError(f"cannot read the folder {folder}: {error.strerror}") from error
    for entry in entries:
        if entry.name.startswith((".", "~$")) or entry.name.lower() in _LITTER:
            continue
        if entry.is_dir():
            yield from walk(entry.path, ancestors | {real})
        elif entry.is_file() or entry.is_symlink():
            yield entry.path


def normalise(name: str) -> str:
    """macOS stores accented names decomposed; other systems store them as typed."""
    return unicodedata.normalize("NFC", name)


def sort_key(path: str) -> tuple[list[str], str]:
    return normalise(path).split(os.sep), path
