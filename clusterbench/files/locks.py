"""Locks between commands. Each is a file that lasts only while it is held."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import filelock


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    with filelock.FileLock(path):
        try:
            yield
        finally:
            # A waiter notices that its file has gone, and tries again. Windows removes it later.
            with contextlib.suppress(OSError):
                path.unlink()
