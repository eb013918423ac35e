"""Outputs kept as float32 for listening and audits, within a size budget. Scores are never evicted."""

import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sepbench.arrays import Real
from sepbench_services.store.database import Store
from sepbench_services.store.files import replacing
from sepbench_services.store.results import IS_JOB, JobKey

_ABANDONED_SECONDS = 3600


class AudioUsage(NamedTuple):
    budget: int
    bytes: int


def audio_usage(store: Store) -> AudioUsage:
    settings = dict(store.query("SELECT name, value FROM settings"))
    return AudioUsage(settings["audio_budget"], settings["audio_bytes"])


def save_output(store: Store, job: JobKey, output: Real) -> None:
    if output.nbytes > audio_usage(store).budget:
        return
    with store.explaining_errors(), replacing(_path(store, job)) as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f4", "fortran_order": False, "shape": output.shape}
        )
        file.write(np.ascontiguousarray(output, "<f4").data)  # np.save does not say why a write fails
    with store.transaction() as database:
        database.execute("INSERT OR IGNORE INTO audio VALUES (NULL, ?, ?, ?, ?)", (*job, output.nbytes))
        _evict(store)


def load_output(store: Store, job: JobKey) -> Real | None:
    """The output in the method's own order, or None if it was evicted."""
    try:
        output: Real = np.load(_path(store, job))
    except FileNotFoundError:
        return None
    return output


def clean(store: Store, *, budget: int | None = None, everything: bool = False) -> None:
    """Set the budget if one is given, evict down to it, and remove what interrupted writes left."""
    with store.transaction() as database:
        if budget is not None:
            database.execute("UPDATE settings SET value = ? WHERE name = 'audio_budget'", (budget,))
        _evict(store, everything)
        for partial in store.folder.rglob("*.partial"):
            if partial.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                partial.unlink()


def _evict(store: Store, everything: bool = False) -> None:
    while (usage := audio_usage(store)).bytes > (0 if everything else usage.budget):
        oldest = JobKey(*store.query("SELECT method, scene, seed FROM audio ORDER BY id LIMIT 1").fetchone())
        _path(store, oldest).unlink(missing_ok=True)
        store.query(f"DELETE FROM audio WHERE {IS_JOB}", oldest)


def _path(store: Store, job: JobKey) -> Path:
    return store.folder / "outputs" / str(job.method) / f"{job.scene}-{job.seed}.npy"
