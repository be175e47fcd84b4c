"""Each benchmark times us beside a peer in the same process, and checks quality next to time."""

import os
import time
from pathlib import Path

import pytest
from tabulate import tabulate

import clusterbench

ROWS = []


@pytest.fixture(scope="session")
def load():
    if not os.environ.get("CLUSTERBENCH_DATA"):
        pytest.skip("set CLUSTERBENCH_DATA to the folder that has, or may receive, the data sets")
    return lambda name: clusterbench.load_dataset(name, Path(os.environ["CLUSTERBENCH_DATA"]))


def seconds_of(function):
    """The best of up to five calls, within about two seconds, and the last result."""
    times = []
    while len(times) < 5 and sum(times) < 2:
        started = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - started)
    return min(times), result


class Race:
    def __init__(self, benchmark):
        self.benchmark = benchmark

    def ours(self, function, rounds=3):
        result = self.benchmark.pedantic(function, rounds=rounds)
        self.seconds = self.benchmark.stats.stats.min
        return result

    peer = staticmethod(seconds_of)

    def record(self, work, peer, peer_seconds, target, quality=""):
        """A ratio is reported, never asserted: it belongs to the machine as much as to the code."""
        ratio = peer_seconds / self.seconds
        verdict = f"{target:.3g}x: {'met' if ratio >= target else 'MISSED'}"
        ROWS.append(
            [
                work,
                f"{self.seconds:.3g}",
                peer,
                f"{peer_seconds:.3g}",
                f"{ratio:.2f}x",
                verdict,
                quality,
            ]
        )
        self.benchmark.extra_info[peer] = {
            "seconds": peer_seconds,
            "ratio": ratio,
            "quality": quality,
        }


@pytest.fixture
def race(benchmark):
    return Race(benchmark)


def pytest_terminal_summary(terminalreporter):
    header = ["Work", "Ours (s)", "Peer", "Peer (s)", "Ratio", "Target", "Quality"]
    terminalreporter.write_line(tabulate(ROWS, header, "github", disable_numparse=True))
