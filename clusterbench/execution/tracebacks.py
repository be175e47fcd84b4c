"""The part of a traceback that is the user's own code."""

import re
import sysconfig
from pathlib import Path

from ..methods.packages import site_folders

_FRAME = re.compile(r'^ *(File "(.*)", line \d+.*)\n((?: {4}.*\n)*)', re.MULTILINE)
_CORE = str(Path(__file__).parent.parent)
_MOST_FRAMES = 8


def own_frames(traceback: str) -> str:
    """Indented, innermost last. With no frames of the user's, those of the library that failed."""
    frames = [m for m in _FRAME.finditer(traceback) if not _is_under(m[2], [_CORE])]
    if "most recent call first" in traceback:  # a crash or a timeout
        frames.reverse()
    libraries, python = site_folders(), [sysconfig.get_path("stdlib")]
    outside = [m for m in frames if _is_under(m[2], libraries) or not _is_under(m[2], python)]
    outside = [m for m in outside if not m[2].startswith("<frozen")]
    own = [m for m in outside if not _is_under(m[2], libraries)]
    # A plugin that is installed lies among the libraries, and is the first that we call.
    shown = own[-_MOST_FRAMES:] or outside[:_MOST_FRAMES]
    return "".join(f"  {frame[1]}\n{frame[3]}" for frame in shown).rstrip()


def _is_under(file: str, folders: list[str]) -> bool:
    return any(Path(file).is_relative_to(folder) for folder in folders)
