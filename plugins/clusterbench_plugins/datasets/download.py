"""Fetching a data set's files from the first mirror that has them."""

import contextlib
import os
import pickle
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, cast
from urllib.parse import urlsplit

import clusterbench

KERAS_MIRROR = "https://storage.googleapis.com/tensorflow/tf-keras-datasets/"
_TIMEOUT = (4, 60)  # seconds to connect, and to wait for more data


class _Megabytes:
    """Pooch's progress bar interface."""

    total = done = 0

    def update(self, count: int) -> None:
        self.done += count
        clusterbench.report_progress(self.done >> 20, max(1, self.total >> 20), stage="MB")

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        """Nothing to put away."""


def _own_mirror(address: str, subfolder: str) -> list[str]:
    """It is laid out like a data folder, or has one data set's files at its top."""
    try:
        parts = urlsplit(address)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise clusterbench.InputError(
            f"CLUSTERBENCH_MIRROR is {address!r}, which is no address: "
            "write it like https://example.org/data/"
        )
    top = address.rstrip("/") + "/"
    return [f"{top}{subfolder}/", top] if subfolder else [top]


def fetch(
    data_dir: Path, checksums: dict[str, str], mirrors: Sequence[str], subfolder: str = ""
) -> None:
    """Download those of the files that the data folder's `subfolder` lacks."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    folder = data_dir / subfolder
    missing = [name for name in checksums if not (folder / name).exists()]
    if missing and (own := os.environ.get("CLUSTERBENCH_MIRROR", "").strip()):
        mirrors = _own_mirror(own, subfolder)
    for position, name in enumerate(missing):
        causes = []
        for mirror in mirrors:
            downloader = pooch.HTTPDownloader(_Megabytes(), 1 << 16, timeout=_TIMEOUT)
            try:
                pooch.retrieve(
                    mirror + name, f"sha256:{checksums[name]}", name, folder, None, downloader
                )
                break
            except OSError as error:  # first, since a bad address is a ValueError too
                status = getattr(getattr(error, "response", None), "status_code", None)
                causes.append(f"{mirror}{name}: {status or error.strerror or type(error).__name__}")
            except ValueError as error:
                cause = "wrong checksum" if "SHA256" in str(error) else error
                causes.append(f"{mirror}{name}: {cause}")
        else:
            raise clusterbench.InputError(
                f"the download failed. Put {', '.join(missing[position:])} in {folder}, or name "
                "the folder that has the data with --data-dir. Tried:\n  " + "\n  ".join(causes)
            )


def unpack(archive: IO[bytes], folder: Path) -> None:
    """Add a tar archive's files to `folder`: each whole or not at all, and none overwritten."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".unpacking-") as scratch:
        with tarfile.open(fileobj=archive, mode="r|*") as tar:
            for member in tar:
                if member.isfile():
                    _extract(tar, member, Path(scratch).resolve())
        _merge(Path(scratch), folder)


def _extract(tar: tarfile.TarFile, member: tarfile.TarInfo, folder: Path) -> None:
    """The content alone. tarfile's own filter for unsafe members needs Python 3.11.4."""
    target = (folder / member.name).resolve()
    if not target.is_relative_to(folder):
        raise tarfile.TarError(f"{member.name} would lie outside the data folder")
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("wb") as file:
        shutil.copyfileobj(cast(IO[bytes], tar.extractfile(member)), file)


def _merge(source: Path, target: Path) -> None:
    for entry in source.iterdir():
        if not (target / entry.name).exists():
            shutil.move(entry, target)
        elif entry.is_dir():
            _merge(entry, target / entry.name)


def fetch_and_unpack(folder: Path, name: str, checksum: str, mirrors: Sequence[str]) -> None:
    fetch(folder, {name: checksum}, mirrors)
    with reading(folder / name), (folder / name).open("rb") as archive:
        unpack(archive, folder)


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Names the file when it turns out to be damaged."""
    damage = (tarfile.TarError, zipfile.BadZipFile, zlib.error, pickle.UnpicklingError)
    try:
        yield
    except (OSError, EOFError, ValueError, KeyError, *damage) as error:
        message = f"cannot read {path} ({error}). If it is damaged, delete it to download it again"
        raise clusterbench.InputError(message) from error
