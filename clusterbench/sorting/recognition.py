"""Which of today's images the ledger already knows."""

import re
import unicodedata

import numpy as np

from .ledger import Entries, Matching

_RETOUCH = 0.35  # how far a look may move, as a share of its contrast


def plain_path(path: str) -> str:
    """What is left of a path once it has been through a spreadsheet or another system."""
    text = path.encode(errors="surrogateescape").decode(errors="replace")
    return unicodedata.normalize("NFC", text).replace("\\", "/").strip()


def file_name(path: str) -> str:
    return re.split(r"[/\\]", plain_path(path))[-1]


def recognise(today: Entries, known: Entries, are_files: bool) -> tuple[Entries, Entries]:
    """Today's images with all that is known of them, and the known ones that are missing."""
    matching = Matching(len(today), len(known))

    def is_same_picture(ours: int, theirs: int) -> bool:
        if not known.ids[theirs]:
            return True
        new, old = today.looks[ours].astype(float), known.looks[theirs].astype(float)
        is_alike = np.linalg.norm((new - old)[1:]) <= _RETOUCH * np.linalg.norm(old[1:]) + 1
        return are_files and bool(is_alike or known.is_placed[theirs])

    matching.match(
        lambda row: (today.ids[row], today.paths[row]),
        lambda row: (known.ids[row], known.paths[row]),
    )
    matching.match(
        lambda row: (today.ids[row], file_name(today.paths[row])),
        lambda row: (known.ids[row], file_name(known.paths[row])),
    )
    matching.match(today.ids.__getitem__, known.ids.__getitem__)
    matching.match(
        lambda row: plain_path(today.paths[row]),
        lambda row: plain_path(known.paths[row]),
        is_same_picture,
    )
    matching.match(
        lambda row: file_name(today.paths[row]),
        lambda row: None if known.ids[row] else file_name(known.paths[row]),
        only_unique=True,
    )
    found = (known + Entries.blank([""]))[matching.partners]  # -1 takes the blank one
    found.paths, found.ids, found.looks = today.paths, today.ids, today.looks
    return found, known[~matching.is_taken]
