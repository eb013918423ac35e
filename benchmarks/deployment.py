"""A `sepbench up` with plugins of known cost, for the benchmarks that measure the platform."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL

from sepbench import Client
from tests.platform.support import Platform, install_plugins, up, with_site

PLUGINS = """
import time

def idle(mixture): return mixture + 0.5 * mixture[::-1]

def busy(mixture, seconds=1.0):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass
    return idle(mixture)
"""


@contextmanager
def deployment(folder: Path, workers: int) -> Iterator[tuple[Platform, Client]]:
    install_plugins(folder / "site", "known_costs", PLUGINS, {"idle": "idle", "busy": "busy"})
    with (
        up(
            folder / "store", "--workers", workers, env=with_site(folder / "site"), stderr=DEVNULL
        ) as platform,
        Client(platform.address) as client,
    ):
        yield platform, client


def suite_file(folder: Path, name: str, count: int, seconds: float, metric: str = "") -> Path:
    scoring = f'[scoring]\nmetrics = ["{metric}"]\npermutation = "fixed"\n' if metric else ""
    path = folder / f"{name}.toml"
    path.write_text(
        f"version = 1\n{scoring}[[scenes]]\nazimuths = [[-30, 30]]\ncount = {count}\nseconds = {seconds}\n"
    )
    return path


def time_run(client: Client, suite: Path, method: str, seeds: int = 1) -> tuple[float, int]:
    """Seconds from submitting to the last result, and the number of jobs done in them."""
    start = time.perf_counter()
    run = client.wait(client.submit(suite, method, seeds=seeds))
    if run.failed:
        raise RuntimeError(client.leaderboard(run.suite).row(method).problem)
    return time.perf_counter() - start, run.done - run.reused
