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
from typing import IO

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


def fetch(folder: Path, checksums: dict[str, str], mirrors: Sequence[str]) -> None:
    """Download those of the files that `folder` lacks."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    if own := os.environ.get("CLUSTERBENCH_MIRROR"):
        mirrors = [own.rstrip("/") + "/"]
    missing = [name for name in checksums if not (folder / name).exists()]
    for position, name in enumerate(missing):
        causes = []
        for mirror in mirrors:
            downloader = pooch.HTTPDownloader(_Megabytes(), 1 << 16, timeout=_TIMEOUT)
            try:
                pooch.retrieve(
                    mirror + name, f"sha256:{checksums[name]}", name, folder, None, downloader
                )
                break
            except ValueError:
                causes.append(f"{mirror}{name}: wrong checksum")
            except OSError as error:
                status = getattr(getattr(error, "response", None), "status_code", None)
                causes.append(f"{mirror}{name}: {status or error.strerror or type(error).__name__}")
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
            tar.extractall(scratch, filter="data")
        _merge(Path(scratch), folder)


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
