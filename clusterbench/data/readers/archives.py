"""Zip and tar archives, unpacked once. Only plain files are written, and only in our folder."""

import contextlib
import functools
import hashlib
import lzma
import os
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PureWindowsPath
from typing import IO, NamedTuple

from ...errors import InputError
from ...files.atomic import read_json, write_json
from ...files.locks import locked
from ..dataset import signature
from ..listing import is_litter
from .remarks import passed_over

_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
# Past the first gigabyte, no archive of images grows this much: one that does is built to fill disks.
_MOST_GROWTH, _ALWAYS_ALLOWED = 200, 1 << 30
_DAMAGE = (EOFError, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error, UnicodeError)


class _Member(NamedTuple):
    name: str
    size: int
    open: Callable[[], IO[bytes] | None] | None  # None for a link or a device


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(_SUFFIXES) and path.is_file()


def unpack(archive: Path, scratch: Path) -> tuple[Path, list[str]]:
    """The folder that holds the archive's files, and remarks on those that it lacks."""
    name = hashlib.sha256(os.fsencode(archive.absolute())).hexdigest()[:20]
    folder, record = scratch / name, scratch / f"{name}.json"
    with locked(scratch / f"{name}.lock"):
        known, state = read_json(record), signature([archive.absolute()])
        if known and known["state"] == [state, signature([folder])]:
            return folder, known["remarks"]
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        try:
            remarks = _write_members(archive, folder)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        write_json(record, {"state": [state, signature([folder])], "remarks": remarks})
    return folder, remarks


def _write_members(archive: Path, folder: Path) -> list[str]:
    free = shutil.disk_usage(folder).free
    total, links, repeats = 0, [], []
    try:
        most = _ALWAYS_ALLOWED + _MOST_GROWTH * archive.stat().st_size
        for member in _zip(archive) if archive.suffix.lower() == ".zip" else _tar(archive):
            parts = _parts(member.name)
            if not parts or any(map(is_litter, parts)):
                continue
            if (total := total + member.size) > most:
                raise InputError(
                    f"it unpacks to over {_MOST_GROWTH} times its size: unpack it yourself"
                )
            if total > free:
                raise InputError(f"unpacking it needs over {free / 1e9:.1f} GB: use --cache-dir")
            target = folder.joinpath(*parts)
            source = member.open() if member.open else None
            if source is None:
                links.append(member.name)
                continue
            if target.exists():
                repeats.append(member.name)
            target.parent.mkdir(parents=True, exist_ok=True)
            with source, target.open("wb") as file:
                shutil.copyfileobj(source, file)
    except (OSError, RuntimeError, *_DAMAGE) as error:  # RuntimeError: a password, or a rare method
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0].rstrip(":")
        cause = "it needs a password" if "password" in cause else cause
        raise InputError(f"cannot unpack it: {cause}") from error
    return [
        *passed_over(links, "as links or devices in the archive"),
        *passed_over(repeats, "as replaced by a later entry of the same name"),
    ]


def _parts(name: str) -> list[str]:
    """A leading slash is dropped, as tar and unzip do."""
    parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".")]
    if ".." in parts or (os.name == "nt" and any(PureWindowsPath(part).drive for part in parts)):
        raise InputError(f"its entry {name} would lie outside the archive's own folder")
    return parts


def _zip(archive: Path) -> Iterator[_Member]:
    with zipfile.ZipFile(archive) as content:
        for entry in content.infolist():
            name = entry.filename
            if not entry.flag_bits & 0x800:  # macOS and Linux write UTF-8 without setting its flag
                with contextlib.suppress(UnicodeError):
                    name = name.encode("cp437").decode()
            if not name.endswith(("/", "\\")):
                is_link = stat.S_ISLNK(entry.external_attr >> 16)
                read = None if is_link else functools.partial(content.open, entry)
                yield _Member(name, entry.file_size, read)


def _tar(archive: Path) -> Iterator[_Member]:
    with tarfile.open(archive) as content:
        files = {}
        for entry in content:
            if entry.isfile():
                files[entry.name] = entry
            # tar stores a file's second name as a hard link to its first.
            stored = (
                entry if entry.isfile() else files.get(entry.linkname) if entry.islnk() else None
            )
            if stored:
                yield _Member(
                    entry.name, stored.size, functools.partial(content.extractfile, stored)
                )
            elif not entry.isdir():
                yield _Member(entry.name, 0, None)
        # tarfile takes a cut or damaged header for the end, and leaves a checksum unread.
        rest: IO[bytes] = content.fileobj  # type: ignore
        rest.seek(content.offset)
        ending = rest.read(1 << 20)
        if not ending or any(ending):
            raise tarfile.ReadError("it is cut short or damaged")
