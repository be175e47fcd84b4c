"""What runs on a Dask worker: a private cache folder, and a child process for the steps."""

import pickle
import shutil
import threading
import time
import uuid
from pathlib import Path
from typing import Any

from distributed import get_worker

from .process import LocalSlot
from .tasks import Outcome, WorkerLost

CHUNK_BYTES = 8 << 20
_LIFE = uuid.uuid4().hex
_slots: dict[tuple[str, str], LocalSlot] = {}


def open_slot(token: str) -> str:
    """Runs as the task `lease-TOKEN`. The slot lasts while the client holds its result.

    The scheduler runs it again on a worker that restarts, so the result tells the lives apart.
    """
    worker = get_worker()
    root = Path(worker.local_directory, token)
    root.mkdir(parents=True, exist_ok=True)
    _slots[worker.address, token] = LocalSlot(root, worker.state.nthreads)
    threading.Thread(target=_close_when_released, args=(worker, token), daemon=True).start()
    return _LIFE


def _close_when_released(worker: Any, token: str) -> None:
    # The scheduler releases a client's results when it disconnects, even by kill -9.
    while f"lease-{token}" in worker.state.tasks:
        time.sleep(0.2)
    slot = _slots.pop((worker.address, token))
    slot.close()
    shutil.rmtree(slot.cache_root, ignore_errors=True)


def _slot(lease: tuple[str, str]) -> LocalSlot:
    (token, life), address = lease, get_worker().address
    if life != _LIFE or (address, token) not in _slots:
        raise WorkerLost(address)
    return _slots[address, token]


def perform(lease: tuple[str, str], task: bytes) -> Outcome:
    return _slot(lease).perform(pickle.loads(task), lambda event: None)


def write_chunk(lease: tuple[str, str], name: str, offset: int, chunk: bytes) -> None:
    with (_slot(lease).cache_root / name).open("ab" if offset else "wb") as file:
        file.write(chunk)


def read_chunk(lease: tuple[str, str], name: str, offset: int) -> bytes:
    with (_slot(lease).cache_root / name).open("rb") as file:
        file.seek(offset)
        return file.read(CHUNK_BYTES)
