"""Running the command line, and watching its memory.

python benchmarks/commands.py run --out /tmp/timed
"""

import contextlib
import subprocess
import sys
import time
from pathlib import Path

import psutil

COMMAND = str(Path(sys.executable).with_name("clusterbench"))


def peak_megabytes(*arguments):
    """Run a command. Returns the most memory that it and its workers held at once."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen([COMMAND, *map(str, arguments)], cwd=Path(__file__).parent, **quiet)
    peak = 0
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
            process.wait(0.1)
    assert process.returncode == 0
    return peak / 1e6


if __name__ == "__main__":
    started = time.perf_counter()
    peak = peak_megabytes(*sys.argv[1:])
    print(f"{time.perf_counter() - started:.1f} s, {peak:,.0f} MB")
