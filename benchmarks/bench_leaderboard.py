"""Whole commands, start-up included: the demo, and 160 scenes beside the script that sepbench replaces."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import researchers_script as script
from benchmarks.harness import SEPBENCH, Measurement, time_command
from sepbench.suites.loading import load_suite

SUITE = """version = 1
[[scenes]]
azimuths = [[-60, 20], [-35, 35], [-15, 55], [0, 45], [25, 80]]
count = 32
seed = 160
"""


def measure(data: Path) -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as scratch:
        yield from _demo(Path(scratch))
        yield from _beside_the_script(data, Path(scratch))


def _within(feature: str, size: str, timing: tuple[float, float], limit: float) -> Measurement:
    seconds, peak = timing
    return Measurement(feature, size, seconds, "CLI", peak, target=f"{limit:g} s", met=seconds <= limit)


def _demo(scratch: Path) -> Iterator[Measurement]:
    yield _within("`sepbench --help`", "", min(time_command([SEPBENCH, "--help"]) for _ in range(5)), 0.3)
    demo = [
        "env",
        f"NUMBA_CACHE_DIR={scratch / 'compiled'}",
        SEPBENCH,
        "run",
        "demo",
        "--store",
        scratch / "demo",
    ]
    yield _within("`run demo`", "first time, with compilation", time_command(demo), 60)
    yield _within("`run demo`", "nothing changed", min(time_command(demo) for _ in range(3)), 3)


def _timed_output(command: list[object], **variables: str) -> tuple[float, dict]:
    start = time.perf_counter()
    output = subprocess.check_output(list(map(str, command)), env=os.environ | variables)
    return time.perf_counter() - start, json.loads(output)


def _beside_the_script(data: Path, scratch: Path) -> Iterator[Measurement]:
    suite = scratch / "pairs.toml"
    suite.write_text(SUITE)
    loaded = load_suite(suite, corpus=data)
    for number, entry in enumerate(loaded.suite.scenes):  # the script is spared the rendering
        scene = loaded.render(entry)
        references = scene.images[:, 0].astype(float)
        np.savez(
            scratch / f"{number}.npz", mixture=scene.problem.mixture.astype(float), references=references
        )
    peer_seconds, theirs = _timed_output([sys.executable, script.__file__, scratch])

    settings = f"n_fft={script.N_FFT},hop={script.HOP},n_iter={script.N_ITER}"
    methods = [f"--method={name}:{settings}" for name in script.METHODS]
    for number, state in enumerate(("first time, with compilation", "empty store")):
        command = [SEPBENCH, "run", suite, "--corpus", data, *methods, "--store", scratch / f"store-{number}"]
        seconds, board = _timed_output(
            [*command, "-j", 2, "-f", "json"], NUMBA_CACHE_DIR=str(scratch / "fresh")
        )
        ours = {row["method"].partition(":")[0]: row["sdri"] for row in board["rows"]}
        yield Measurement(
            "Leaderboard of AuxIVA, ILRMA and FastMNMF2",
            f"160 scenes of 4 s, {state}",
            seconds,
            "CLI",
            peer="pyroomacoustics and mir_eval, 2 processes",
            peer_seconds=peer_seconds,
            target="5x",
            met=peer_seconds >= 5 * seconds,
            note="SDRi "
            + ", ".join(f"{ours[name]:.1f} (peer {value:.1f})" for name, value in theirs.items()),
        )
