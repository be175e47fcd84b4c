"""What runs on a Dask worker: a private cache folder, and a child process for the steps."""

import shutil
import threading
import time
from pathlib import Path
from typing import Any

from distributed import get_worker

from .process import LocalSlot
from .tasks import Outcome, Task

CHUNK_BYTES = 8 << 20
_slots: dict[tuple[str, str], LocalSlot] = {}


def open_slot(token: str) -> None:
    """Runs as the task `lease-TOKEN`. The slot lasts while the client holds its result."""
    worker = get_worker()
    root = Path(worker.local_directory, token)
    root.mkdir(parents=True, exist_ok=True)
    _slots[worker.address, token] = LocalSlot(root, worker.state.nthreads)
    threading.Thread(target=_close_when_released, args=(worker, token), daemon=True).start()


def _close_when_released(worker: Any, token: str) -> None:
    # The scheduler releases a client's results when it disconnects, even by kill -9.
    while f"lease-{token}" in worker.state.tasks:
        time.sleep(0.2)
    slot = _slots.pop((worker.address, token))
    slot.close()
    shutil.rmtree(slot.cache_root, ignore_errors=True)


def _slot(token: str) -> LocalSlot:
    return _slots[get_worker().address, token]


def perform(token: str, task: Task) -> Outcome:
    return _slot(token).perform(task, lambda event: None)


def write_chunk(token: str, name: str, offset: int, chunk: bytes) -> None:
    with (_slot(token).cache_root / name).open("ab" if offset else "wb") as file:
        file.write(chunk)


def read_chunk(token: str, name: str, offset: int) -> bytes:
    with (_slot(token).cache_root / name).open("rb") as file:
        file.seek(offset)
        return file.read(CHUNK_BYTES)
