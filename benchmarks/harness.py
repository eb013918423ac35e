"""What every benchmark shares. A `bench_*` module defines `measure(data: Path) -> Iterator[Measurement]`."""

import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

SEPBENCH = str(Path(sys.executable).with_name("sepbench"))


@dataclass(frozen=True)
class Measurement:
    feature: str
    size: str
    seconds: float
    interface: str = "Python"  # or "CLI", "gRPC"
    peak_mb: float | None = None
    peer: str = ""
    peer_seconds: float | None = None
    target: str = ""  # such as "8x" or "100x real time"
    met: bool | None = None
    note: str = ""  # quality beside the peer's, or a derived figure


def best_time(work: Callable[[], object], repeats: int = 5, budget: float = 1.0) -> float:
    """The least wall time of `repeats` calls, stopping early once `budget` seconds are spent.

    Compile our kernels on a small input first: a slow first call may be the only one.
    """
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_mb(work: Callable[[], object]) -> float:
    """The most memory that `work` holds at once in Python objects and NumPy arrays."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


# A child inherits its parent's peak memory, so commands are started from a small process.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3)
"""


def time_command(command: Sequence[object]) -> tuple[float, float]:
    """A command's wall seconds, start-up included, and its largest process's peak resident MB."""
    launch = [sys.executable, "-c", _LAUNCHER, *map(str, command)]
    seconds, megabytes = subprocess.run(launch, check=True, stdout=subprocess.PIPE, text=True).stdout.split()
    return float(seconds), float(megabytes)
