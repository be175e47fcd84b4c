"""Which files in an output folder are ours. We replace or remove only those, and only unchanged."""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..errors import InputError
from .atomic import read_json, write_json
from .locks import locked

MANIFEST = ".clusterbench-files.json"
MARKER = ".clusterbench"  # in each folder that we made, so that its pictures are never input
_STAGING = ".clusterbench-staging"
STAMP_LENGTH = 20
_MOST_NAMED = 5


def make_own_folder(folder: Path) -> None:
    """A folder that was there before us is the user's, and gets no marker."""
    with contextlib.suppress(FileExistsError):
        folder.mkdir(parents=True)
        (folder / MARKER).touch()


def require_writable(folder: Path, option: str) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"{option}: {nearest} is a file, not a folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{option}: cannot write to {nearest}: it is read-only")


def stamp(path: Path) -> str | None:
    """What identifies a file's content or a link's target; None if there is nothing there."""
    if path.is_symlink():
        return link_stamp(os.readlink(path))
    if path.is_file():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:STAMP_LENGTH]
    return "folder" if path.exists() else None


def link_stamp(target: str) -> str:
    return hashlib.sha256(b"link" + os.fsencode(target)).hexdigest()[:STAMP_LENGTH]


class Outputs:
    """Files that are put together out of sight, and then enter the folder as one group."""

    def __init__(self, staging: Path) -> None:
        self._staging = staging
        self.staged: dict[str, Path] = {}
        self.kept: set[str] = set()

    def path(self, name: str) -> Path:
        """Where to write the file, link or copy that will be `name`, such as `sheets/a.png`."""
        return self.staged.setdefault(
            name, self._staging / f"{len(self.staged)}{Path(name).suffix}"
        )

    def keep(self, name: str) -> None:
        """Leave one of the group's files as it is."""
        self.kept.add(name)

    def write(self, name: str, content: str | bytes) -> None:
        if isinstance(content, str):
            content = content.encode(errors="backslashreplace")
        self.path(name).write_bytes(content)


class Manifest:
    """Names are relative to the folder, with forward slashes."""

    def __init__(self, out: Path) -> None:
        self.out = out

    def names(self, group: str | None = None) -> list[str]:
        """What we wrote, whether or not it is still there and unchanged."""
        groups = self._read()
        return [name for key in groups if group in (None, key) for name in groups[key]]

    def stamps(self, group: str) -> dict[str, list[str]]:
        """For each of the group's files, what `stamp` gives while it is unchanged."""
        return self._read().get(group, {})

    def require_free(self, names: Iterable[str]) -> None:
        """Refuse now, before any work, what `writing` would refuse afterwards."""
        self._refuse_foreign(dict.fromkeys(names), self._stamps(self._read()))

    def adopt(self, group: str, names: Iterable[str]) -> None:
        """Count these files as ours, as they are now. Only once what they hold is safe."""
        with self._locked():
            groups = self._read()
            found = {name: stamp(self.out / name) for name in names}
            groups.setdefault(group, {}).update({n: [s] for n, s in found.items() if s})
            write_json(self.out / MANIFEST, groups, durable=True)

    @contextlib.contextmanager
    def writing(self, group: str) -> Iterator[Outputs]:
        """Replace the group's files by those staged in the block. Nothing changes if it raises."""
        require_writable(self.out, "--out")
        self.out.mkdir(parents=True, exist_ok=True)
        staging = self.out / f"{_STAGING}-{group}"
        with locked(self.out / f"{staging.name}.lock"):
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir()
            try:
                outputs = Outputs(staging)
                yield outputs
                with self._locked():
                    self._commit(group, outputs.staged, outputs.kept)
            finally:
                shutil.rmtree(staging, ignore_errors=True)

    def _commit(self, group: str, staged: dict[str, Path], kept: set[str]) -> None:
        groups = self._read()
        known, old = self._stamps(groups), groups.get(group, {})
        new = {name: stamp(path) or "" for name, path in staged.items()}
        self._refuse_foreign(new, known)
        # Both versions are ours until the last rename, so a kill leaves nothing disowned.
        groups[group] = old | {name: [*known.get(name, []), new[name]] for name in new}
        write_json(self.out / MANIFEST, groups, durable=True)
        for folder in sorted({parent for name in staged for parent in Path(name).parents[:-1]}):
            make_own_folder(self.out / folder)
        for name, path in staged.items():
            path.replace(self.out / name)
        self._remove({name: old[name] for name in old.keys() - new.keys() - kept})
        groups = {
            key: {n: s for n, s in files.items() if n not in new} for key, files in groups.items()
        }
        groups[group] = {name: old[name] for name in kept & old.keys()}
        groups[group] |= {name: [value] for name, value in new.items()}
        write_json(self.out / MANIFEST, groups, durable=True)

    def _remove(self, files: dict[str, list[str]]) -> None:
        for name, stamps in files.items():
            if self._is_inside(name) and stamp(self.out / name) in stamps:
                (self.out / name).unlink()
        folders = {self.out / parent for name in files for parent in Path(name).parents[:-1]}
        for folder in sorted(folders, reverse=True):
            if folder.is_dir() and not folder.is_symlink() and os.listdir(folder) == [MARKER]:
                (folder / MARKER).unlink()
                folder.rmdir()

    def _is_inside(self, name: str) -> bool:
        # A manifest may come with a stranger's folder, and must not reach beyond it.
        return (self.out / name).parent.resolve().is_relative_to(self.out.resolve())

    def _refuse_foreign(
        self, new: "dict[str, str] | dict[str, None]", known: dict[str, list[str]]
    ) -> None:
        foreign = [n for n in new if stamp(self.out / n) not in (None, new[n], *known.get(n, ()))]
        folders = {parent.as_posix() for name in new for parent in Path(name).parents[:-1]}
        foreign += [
            name
            for name in sorted(folders)
            if os.path.lexists(self.out / name) and not (self.out / name).is_dir()
        ]
        if foreign:
            listed = ", ".join(str(self.out / name) for name in foreign[:_MOST_NAMED])
            more = f" and {len(foreign) - _MOST_NAMED} more" * (len(foreign) > _MOST_NAMED)
            raise InputError(
                f"--out: this would replace {listed}{more}, which clusterbench did not write or "
                "which changed since. Move or delete that, or choose another folder"
            )

    def _read(self) -> dict[str, dict[str, list[str]]]:
        content = read_json(self.out / MANIFEST)
        is_whole = isinstance(content, dict) and all(isinstance(v, dict) for v in content.values())
        return content if is_whole else {}

    @staticmethod
    def _stamps(groups: dict[str, dict[str, list[str]]]) -> dict[str, list[str]]:
        return {name: stamps for files in groups.values() for name, stamps in files.items()}

    def _locked(self) -> contextlib.AbstractContextManager[None]:
        return locked(self.out / f"{MANIFEST}.lock")
