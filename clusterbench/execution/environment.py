"""The versions, hardware and threads that a record names."""

import contextlib
import functools
import os
import platform
import re
import sys
from pathlib import Path
from typing import Any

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
        "threads": int(os.environ["OMP_NUM_THREADS"]),
    }


@functools.cache
def _processor() -> str:
    with contextlib.suppress(OSError, IndexError):
        return re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    return platform.machine()
