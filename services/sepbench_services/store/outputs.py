"""Outputs kept as float32 for listening and audits, within a size budget. Scores are never evicted."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sepbench.arrays import Real
from sepbench_services.store.database import Store
from sepbench_services.store.drafts import new_draft, publish, remove_abandoned_drafts
from sepbench_services.store.results import IS_JOB, JobKey


class AudioUsage(NamedTuple):
    budget: int
    bytes: int


def audio_usage(store: Store) -> AudioUsage:
    settings = dict(store.query("SELECT name, value FROM settings"))
    return AudioUsage(settings["audio_budget"], settings["audio_bytes"])


@contextmanager
def drafted_output(store: Store, output: Real | None) -> Iterator[Path | None]:
    """`output` in a draft, or None if there is nothing that the budget has room for."""
    if output is None or output.nbytes > audio_usage(store).budget:
        yield None
        return
    with new_draft(store) as draft:
        with draft.open("xb") as file:
            header = {"descr": "<f4", "fortran_order": False, "shape": output.shape}
            np.lib.format.write_array_header_1_0(file, header)
            file.write(np.ascontiguousarray(output, "<f4").data)  # np.save does not say why a write fails
        yield draft


def keep_output(store: Store, job: JobKey, draft: Path) -> None:
    """Inside the transaction that writes the job's result, so that audio and scores belong together."""
    store.query("INSERT INTO audio VALUES (NULL, ?, ?, ?, ?)", (*job, draft.stat().st_size))
    publish(draft, _path(store, job))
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
    remove_abandoned_drafts(store)
    with store.transaction() as database:
        if budget is not None:
            database.execute("UPDATE settings SET value = ? WHERE name = 'audio_budget'", (budget,))
        _evict(store, everything)


def _evict(store: Store, everything: bool = False) -> None:
    while (usage := audio_usage(store)).bytes > (0 if everything else usage.budget):
        oldest = JobKey(*store.query("SELECT method, scene, seed FROM audio ORDER BY id LIMIT 1").fetchone())
        _path(store, oldest).unlink(missing_ok=True)
        store.query(f"DELETE FROM audio WHERE {IS_JOB}", oldest)


def _path(store: Store, job: JobKey) -> Path:
    return store.folder / "outputs" / str(job.method) / f"{job.scene}-{job.seed}.npy"
