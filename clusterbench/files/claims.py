"""What each results folder needs from a cache. What none of them claims is removed."""

import contextlib
import os
import re
import shutil
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import filelock
import numpy as np
import pydantic

from .atomic import read_json, remove_abandoned, write_json
from .cache import Cache
from .digest import digest
from .locks import locked
from .rows import Rows

_ENTRY = re.compile(
    r"(?:(?:data|feed|load|rows|unpacked)-|(?=\w+(?:-train|-test|\.model|\.checkpoint|\.lock)))"
    r"([0-9a-f]{20})(?:-train|-test)?(?:\.(?:npy|json|model|checkpoint|lock))?"
)


class Claim(pydantic.BaseModel):
    """What one method needs on one data set, or the data set itself."""

    place: str  # the data set's name, with the settings that choose its images
    data: str
    row: str = ""  # the method's name and its settings
    version: str = ""
    entries: set[str] = set()
    rows: set[tuple[str, str]] = set()  # a key of `Rows`, and the cached ids that it must hold


def place_of(dataset: str, protocol: str, limit: int | None) -> str:
    """Newer data in the same place supersedes the older."""
    return digest(dataset, protocol, limit)


class _Claimant(pydantic.BaseModel):
    out: str  # relative to the cache, so that the two can move together
    claims: list[Claim] = []


class Claims:
    def __init__(self, cache: Cache, out: Path) -> None:
        self.cache = cache
        self._out = _relative(out, cache.root)
        self._path = cache.root / f"claims-{digest(self._out)}.json"
        self.has_changed = False

    def make(self, new: list[Claim]) -> None:
        """These supersede the claims on other data of the same name, and of other versions."""
        data = {claim.place: claim.data for claim in new}
        versions = {(claim.place, claim.row): claim.version for claim in new}

        def merged(old: list[Claim]) -> list[Claim]:
            kept: dict[tuple[str, str, str], Claim] = {}
            for claim in [*old, *new]:
                row = claim.place, claim.row
                if data.get(claim.place, claim.data) != claim.data and claim.data:
                    continue
                if versions.get(row, claim.version) == claim.version:
                    known = kept.setdefault((*row, claim.version), claim.model_copy(deep=True))
                    known.entries |= claim.entries
                    known.rows |= claim.rows
            return list(kept.values())

        self._update(merged)

    def keep_only(self, is_wanted: Callable[[Claim], bool]) -> None:
        self._update(lambda old: list(filter(is_wanted, old)))

    def _update(self, change: Callable[[list[Claim]], list[Claim]]) -> None:
        with _gate(self.cache):
            old = _read(self._path).claims
            if (new := change(old)) != old:
                claimant = _Claimant(out=self._out, claims=new)
                write_json(self._path, claimant.model_dump(mode="json"))
                self.has_changed = True


@contextlib.contextmanager
def using(cache: Cache) -> Iterator[None]:
    """While any command is in this block, nothing is pruned."""
    with contextlib.ExitStack() as stack:
        with _gate(cache):
            stack.enter_context(locked(cache.root / f"user-{uuid.uuid4().hex}.lock"))
        yield


def prune(cache: Cache, thoroughly: bool) -> bool:
    """Remove what is unclaimed, unless the cache is in use. `thoroughly` looks at blocks too."""
    with _gate(cache):
        if any(map(_is_held, list(cache.root.glob("user-*.lock")))):
            return False
        claims = [c for path in cache.root.glob("claims-*.json") for c in _read(path).claims]
        ids_by_key = defaultdict(set)
        for key, ids in (pair for claim in claims for pair in claim.rows):
            ids_by_key[key].add(ids)
        names = {name for claim in claims for name in claim.entries}
        names.update(ids_by_key, *ids_by_key.values())
        claimed = {name.rpartition("-")[2] for name in names}
        for name in os.listdir(cache.root):
            if (match := _ENTRY.fullmatch(name)) and (match[1] not in claimed or "lock" in name):
                _remove(cache.root / name)
        remove_abandoned(cache.root)
        for key, arrays in ids_by_key.items() if thoroughly else ():
            remove_abandoned(cache.root / f"rows-{key}")
            if all(map(cache.is_intact, arrays)):
                Rows(cache, key).keep_only(np.concatenate(list(map(cache.read, arrays))))
    return True


def forget_vanished(cache: Cache, versions: set[str]) -> None:
    """Drop the claims of results folders that are gone. One with these `versions` only moved."""
    for path in cache.root.glob("claims-*.json"):
        claimant = _read(path)
        has_moved = any(claim.version in versions for claim in claimant.claims)
        if not (has_moved or (cache.root.resolve() / claimant.out / "store").is_dir()):
            path.unlink()


def _relative(out: Path, root: Path) -> str:
    try:
        return os.path.relpath(out.resolve(), root.resolve())
    except ValueError:  # on another Windows drive
        return str(out.resolve())


def _gate(cache: Cache) -> contextlib.AbstractContextManager[None]:
    return locked(cache.root / "claims.lock")


def _is_held(path: Path) -> bool:
    try:
        with filelock.FileLock(path, blocking=False):
            pass
    except filelock.Timeout:
        return True
    _remove(path)
    return False


def _read(path: Path) -> _Claimant:
    try:
        return _Claimant.model_validate(read_json(path))
    except ValueError:
        return _Claimant(out="")


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):  # Windows keeps a file that is mapped
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
