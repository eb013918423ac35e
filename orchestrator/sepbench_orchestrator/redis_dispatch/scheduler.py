"""The dispatcher of a server: one job in Redis for each free slot, and recovery from every loss."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial

from redis import Redis, RedisError

from sepbench.errors import AccessDenied, ServiceError, Unavailable
from sepbench.rpc.chunks import failure_part
from sepbench.v1.common_pb2 import Job, OutcomePart, PluginInfo, ProblemPart, Run
from sepbench_orchestrator.dispatcher import Dispatcher, logger
from sepbench_orchestrator.jobs import run_job
from sepbench_orchestrator.redis_dispatch.backlog import Backlog, unserved_methods
from sepbench_orchestrator.redis_dispatch.workers import Lane, Worker, Workers
from sepbench_services.evaluator.service import EvaluatorService

_REFRESH_SECONDS = 0.5
_PICK_UP_SECONDS = 3  # a job is pushed only for a free slot, so one that waits longer was lost by Redis
_DEADLY_JOB_WORKERS = 3  # a job under which this many workers have died is failed

_Identity = tuple[int, int, int]  # runs that share a job wait for one result


@dataclass
class _Assignment:
    job: Job
    lane: Lane
    pushed: float = field(default_factory=time.monotonic)
    started: bool = False
    cancel: Callable[[], object] = lambda: None


def _identity(job: Job) -> _Identity:
    return job.scene, job.method, job.seed


class RedisDispatcher(Dispatcher):
    is_local = False

    def __init__(self, evaluator: EvaluatorService, redis: Redis, patience: float) -> None:
        """A run that no worker can serve is stopped after `patience` seconds."""
        super().__init__(evaluator)
        self._patience = patience
        self._backlog = Backlog(evaluator)
        self.workers = Workers(redis, self._consume)
        self._evaluator_lane = Lane(redis, 1, self._consume)  # submissions are scored even with no worker
        self._lock = threading.Lock()  # an assignment is either started or given up, never both
        self._assigned: dict[_Identity, _Assignment] = {}
        self._deaths: defaultdict[_Identity, set[str]] = defaultdict(set)  # workers' tokens
        self._waiting: dict[int, tuple[float, str]] = {}  # by run: since when, and for what
        self._outage = ""  # why no job can be started
        self._next_refresh = 0.0
        self._wake = threading.Event()

    def plugins(self, task: str | None = None, names: Collection[str] = ()) -> list[PluginInfo]:
        plugins = self.workers.plugins()
        if names and not self.workers:
            raise ServiceError("no worker has registered. Start one with `sepbench serve worker`")
        return plugins

    def run_changed(self, run: Run) -> None:
        self._next_refresh = 0
        self._wake.set()

    def annotate(self, run: Run) -> Run:
        if run.state == "running":
            _, run.message = self._waiting.get(run.id, (0, self._outage))
        return super().annotate(run)

    def work(self, stop: threading.Event) -> None:
        """Feed the queues until `stop` is set."""
        while not stop.is_set():
            self._wake.wait(_REFRESH_SECONDS)
            self._wake.clear()
            try:
                if time.monotonic() >= self._next_refresh:
                    self._next_refresh = time.monotonic() + _REFRESH_SECONDS
                    self._refresh()
                self._fill_slots()
            except (ServiceError, RedisError) as error:
                outage = f"waiting for {'Redis' if isinstance(error, RedisError) else 'the evaluator'}"
                if outage != self._outage:
                    logger.warning("%s: %s", outage, error)
                self._outage = outage
                stop.wait(_REFRESH_SECONDS)
        for worker in self.workers:
            self.workers.drop(worker)
        self._evaluator_lane.queue.close()

    def _refresh(self) -> None:
        now = time.monotonic()
        self.workers.drop_silent()
        for run, message in list(self.stopped.items()):
            self.stop_run(run, ServiceError(message))
        self._backlog.refresh()
        with self._lock:
            for identity, assignment in list(self._assigned.items()):
                if not assignment.started and now - assignment.pushed > _PICK_UP_SECONDS:
                    del self._assigned[identity]
                elif assignment.job.run not in self._backlog.runs:
                    assignment.cancel()
        self._note_unserved_runs(now)

    def _note_unserved_runs(self, now: float) -> None:
        offers = frozenset(offer for worker in self.workers for offer in worker.offers)
        self._waiting = {
            run.id: (
                self._waiting.get(run.id, (now, ""))[0],
                f"no worker offers the version of {', '.join(names)} that this run was submitted for",
            )
            for run in self._backlog.runs.values()
            if (names := unserved_methods(run, offers))
        }
        for run, (since, message) in self._waiting.items():
            if now - since > self._patience:
                self.stop_run(run, ServiceError(message))

    def _fill_slots(self) -> None:
        def is_free(job: Job) -> bool:
            return _identity(job) not in self._assigned and job.run not in self.stopped

        for lane in (*self.workers, self._evaluator_lane):
            busy = sum(assignment.lane is lane for assignment in list(self._assigned.values()))
            for _ in range(lane.slots - busy):
                if (job := self._backlog.take(lane.offers, is_free)) is None:
                    break
                self._assigned[_identity(job)] = _Assignment(job, lane)
                lane.queue.push(job)

    def _consume(self, lane: Lane, job: Job) -> None:
        with self._lock:
            assignment = self._assigned.get(_identity(job))
            if not assignment or assignment.started or (assignment.lane, assignment.job) != (lane, job):
                return  # Redis has no say in what runs
            assignment.started = True
        self._outage = ""
        try:
            run_job(job, self.evaluator, partial(self._solve, assignment))
        except Unavailable:
            time.sleep(_REFRESH_SECONDS)
        except Exception as error:
            self.stop_run(job.run, error)
        finally:
            with self._lock:
                del self._assigned[_identity(job)]
            self._wake.set()

    def _solve(self, assignment: _Assignment, problem: Iterator[ProblemPart]) -> list[OutcomePart]:
        job, worker = assignment.job, assignment.lane
        assert isinstance(worker, Worker), "a plain lane is given no plugin's job"
        replies = worker.service.solve(problem)
        assignment.cancel = replies.cancel
        try:
            outcome = list(replies)
        except (Unavailable, AccessDenied):
            # Neither a cancelled run nor a worker that said it was leaving is a death.
            has_died = job.run in self._backlog.runs and self.workers.drop(worker)
            if not (has_died and replies.was_accepted and self._is_deadly(job, worker)):
                raise Unavailable("the job is left for another worker") from None
            outcome = [failure_part(f"{_DEADLY_JOB_WORKERS} workers died while they ran this job")]
        self._deaths.pop(_identity(job), None)
        return outcome

    def _is_deadly(self, job: Job, victim: Worker) -> bool:
        victims = self._deaths[_identity(job)]
        victims.add(victim.token)
        return len(victims) >= _DEADLY_JOB_WORKERS
