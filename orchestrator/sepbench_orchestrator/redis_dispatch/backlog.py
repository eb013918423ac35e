"""Which job a free worker takes next."""

import itertools
from collections.abc import Callable, Iterator

from google.protobuf.empty_pb2 import Empty

from sepbench.v1.common_pb2 import Job
from sepbench.v1.evaluator_pb2 import ActiveRun
from sepbench_orchestrator.jobs import pending_jobs
from sepbench_services.evaluator.service import EvaluatorService

Offers = frozenset[tuple[str, str]]  # plugins' names and fingerprints


class Backlog:
    """The active runs, read from the evaluator a page at a time. Runs take turns, so a small one never
    waits behind a large one. Replicas share one pass over a run; a job lost on the way is met by the next.
    """

    def __init__(self, evaluator: EvaluatorService) -> None:
        self._evaluator = evaluator
        self.runs: dict[int, ActiveRun] = {}
        self._passes: dict[tuple[int, Offers], Iterator[Job] | None] = {}  # None once it is used up
        self._turns: dict[int, int] = {}
        self._clock = itertools.count(1)

    def refresh(self) -> None:
        self.runs = {run.id: run for run in self._evaluator.list_active_runs(Empty()).runs}
        self._passes = {key: jobs for key, jobs in self._passes.items() if jobs and key[0] in self.runs}
        self._turns = {run: self._turns.get(run, 0) for run in self.runs}

    def rewind(self) -> None:
        """Lost jobs come first again, so that a deadly one is found out after three deaths, not thousands."""
        self._passes.clear()

    def take(self, offers: Offers, is_free: Callable[[Job], bool]) -> Job | None:
        for run in sorted(self.runs, key=self._turns.__getitem__):
            if (run, offers) not in self._passes:
                self._passes[run, offers] = self._begin_pass(self.runs[run], offers)
            if job := next(filter(is_free, self._passes[run, offers] or ()), None):
                self._turns[run] = next(self._clock)
                return job
            self._passes[run, offers] = None
        return None

    def _begin_pass(self, run: ActiveRun, offers: Offers) -> Iterator[Job] | None:
        plugins = {number for number, method in run.methods.items() if method.fingerprint}
        served = {
            number
            for number in plugins
            if (run.methods[number].name, run.methods[number].fingerprint) in offers
        }
        # Anchors travel with the run's plugins, so that each scene is rendered once.
        methods = served | (run.methods.keys() - plugins) if offers or not plugins else set()
        return pending_jobs(self._evaluator, run.id, methods) if methods else None


def unserved_methods(run: ActiveRun, offers: Offers) -> list[str]:
    """The plugins that `run` waits for, if it has nothing else left that a worker can do."""
    needed = {(method.name, method.fingerprint) for method in run.methods.values() if method.fingerprint}
    return [] if needed & offers else sorted({name for name, _ in needed})
