"""Which of today's images the ledger already knows."""

import itertools
import re
import unicodedata
from typing import Literal

import numpy as np

from ..plugin.arrays import batches
from .ledger import LOOK_SIZE, Entries, Matching

# What the paths are: a picture's name, a table's own id for a row, or only a place in an array.
Naming = Literal["names", "ids", "positions"]
_RETOUCH = 0.35  # how far a look may move, as a share of its contrast


def plain_path(path: str) -> str:
    """What is left of a path once it has been through a spreadsheet or another system."""
    text = path.encode(errors="surrogateescape").decode(errors="replace")
    return unicodedata.normalize("NFC", text).replace("\\", "/").strip()


def file_name(path: str) -> str:
    return re.split(r"[/\\]", plain_path(path))[-1]


def recognise(today: Entries, known: Entries, naming: Naming) -> tuple[Entries, Entries]:
    """Today's images with all that is known of them, and the known ones that are missing."""
    matching = Matching(len(today), len(known))

    def is_same_picture(ours: int, theirs: int) -> bool:
        if not known.ids[theirs]:
            return True
        new, old = today.looks[ours].astype(float), known.looks[theirs].astype(float)
        if naming == "positions":
            return np.allclose(new, old, rtol=0.01, atol=0.01)
        is_edited = known.is_placed[theirs] or any(cells[theirs] for cells in known.notes.values())
        return naming == "ids" or is_edited or _are_alike(new, old)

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


def _are_alike(new: np.ndarray, old: np.ndarray) -> bool:
    """Also if turned or mirrored, which transposes a look and changes the sign of odd waves."""
    signs = (np.ones(4), np.array([1, -1, 1, -1]))
    views = itertools.product((new.reshape(4, 4), new.reshape(4, 4).T), signs, signs)
    changes = [(view * np.outer(down, across)).ravel() - old for view, down, across in views]
    least = np.linalg.norm(np.array(changes)[:, 1:], axis=1).min()
    return bool(least <= _RETOUCH * np.linalg.norm(old[1:]) + 1)


def looks_of_rows(table: np.ndarray) -> np.ndarray:
    """Enough of each row to know it again after rounding."""
    values = np.concatenate([np.array(block[:, :LOOK_SIZE]) for block in batches(table)])
    scaled = np.arcsinh(values / (np.abs(values).mean(axis=0) + 1e-30))
    return np.pad(scaled, ((0, 0), (0, LOOK_SIZE - values.shape[1]))).astype(np.float16)
