"""The versions, hardware and threads that a record names."""

import contextlib
import functools
import os
import platform
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import psutil

_LIBRARIES = ("clusterbench", "numpy", "scipy", "sklearn", "torch", "faiss", "transformers")


def describe_environment() -> dict[str, Any]:
    loaded = {name: sys.modules[name] for name in _LIBRARIES if name in sys.modules}
    versions = {name: str(getattr(module, "__version__", "")) for name, module in loaded.items()}
    hardware = {"system": platform.system(), "cpu": _processor(), "cores": os.cpu_count()}
    if "torch" in loaded and loaded["torch"].cuda.is_initialized():
        hardware["gpu"] = loaded["torch"].cuda.get_device_name()
    return {
        "versions": {"python": platform.python_version(), **versions},
        "hardware": hardware,
        "threads": usable_cores(),
    }


def usable_cores() -> int:
    chosen = _own_variables().get("OMP_NUM_THREADS", "")
    if chosen.isdigit() and int(chosen):
        return int(chosen)
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(allowed or 1, psutil.cpu_count(logical=False) or allowed or 1)


def _own_variables() -> Mapping[str, str]:
    """Starting a Dask cluster here sets its workers' variables in this process too."""
    dask = sys.modules.get("dask") if "distributed" in sys.modules else None
    theirs = dask.config.get("distributed.nanny.pre-spawn-environ", {}) if dask else {}
    if theirs and all(os.environ.get(name) == str(value) for name, value in theirs.items()):
        return psutil.Process().environ()  # as they were when this process started
    return os.environ


@functools.cache
def _processor() -> str:
    with contextlib.suppress(OSError, IndexError):
        return re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    return platform.machine()
