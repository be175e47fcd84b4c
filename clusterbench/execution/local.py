"""Workers on this machine: how many, and each one's share of the threads and GPUs."""

import os
import shutil
import subprocess
from pathlib import Path

import psutil

from .environment import usable_cores
from .process import LocalSlot
from .tasks import Slot

_BYTES_PER_JOB = 3e9
_MOST_DEFAULT_JOBS = 8


class LocalExecutor:
    def __init__(self, cache_root: Path, jobs: int | None, device: str) -> None:
        gpus = visible_gpus() if device in ("auto", "cuda") else []
        cores = usable_cores()
        # The default never depends on the experiment, since results can depend on the threads.
        memory_allows = int(psutil.virtual_memory().total // _BYTES_PER_JOB)
        jobs = jobs or len(gpus) or max(1, min(cores, memory_allows, _MOST_DEFAULT_JOBS))
        self._slots = [
            LocalSlot(cache_root, max(1, cores // jobs), gpus[job % len(gpus)] if gpus else None)
            for job in range(jobs)
        ]

    def slots(self) -> list[Slot]:
        return list(self._slots)

    def close(self) -> None:
        for slot in self._slots:
            slot.close()


def visible_gpus() -> list[str]:
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        return [
            gpu for gpu in os.environ["CUDA_VISIBLE_DEVICES"].split(",") if gpu not in ("", "-1")
        ]
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    listing = subprocess.run(query, capture_output=True, text=True).stdout
    return [word for word in listing.split() if word.startswith("GPU-")]
