"""Writing files so that a reader sees the whole of one or none of it."""

import contextlib
import json
import os
import platform
import time
import uuid
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

_HOST = f"{zlib.crc32(platform.node().encode()):08x}"
_ABANDONED_SECONDS = 24 * 3600
_PATIENCE = (0.01, 0.05, 0.2, 0.5, 1.0)


@contextlib.contextmanager
def atomic(path: Path, durable: bool = False) -> Iterator[BinaryIO]:
    """Write `path` under another name, then rename it. `durable` also survives a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{_HOST}-{os.getpid()}-{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        _replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def _replace(partial: Path, path: Path) -> None:
    for seconds in _PATIENCE:
        try:
            partial.replace(path)
            return
        except PermissionError:  # on Windows, while another process reads the old file
            time.sleep(seconds)
    partial.replace(path)


def remove_abandoned(folder: Path) -> None:
    """The partial files that killed commands left in this folder."""
    import psutil

    for partial in folder.glob(".*.partial"):
        host, _, rest = partial.name[1:].partition("-")
        pid = rest.partition("-")[0]
        with contextlib.suppress(OSError):
            is_orphan = host == _HOST and pid.isdigit() and not psutil.pid_exists(int(pid))
            if is_orphan or time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
                partial.unlink()


def write_text(path: Path, text: str, durable: bool = False) -> None:
    with atomic(path, durable) as file:
        file.write(text.encode(errors="backslashreplace"))


def write_json(path: Path, value: Any, durable: bool = False) -> None:
    write_text(path, json.dumps(value, default=_plain), durable)


def read_json(path: Path) -> Any:
    """The file's content, or None if it is missing or damaged."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
