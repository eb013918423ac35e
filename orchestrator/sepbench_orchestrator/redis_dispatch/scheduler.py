"""The dispatcher of a server: one job in Redis for each free slot, and recovery from every loss."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from redis import Redis, RedisError

from sepbench.errors import AccessDenied, ServiceError, Unavailable
from sepbench.rpc.chunks import failure_part
from sepbench.v1.common_pb2 import Job, OutcomePart, PluginInfo, ProblemPart, Run
from sepbench_orchestrator.dispatcher import Dispatcher, logger
from sepbench_orchestrator.jobs import run_job
from sepbench_orchestrator.redis_dispatch.backlog import Backlog, unserved_methods
from sepbench_orchestrator.redis_dispatch.workers import Lane, Worker, merge_plugins
from sepbench_services.evaluator.service import EvaluatorService

_REFRESH_SECONDS = 0.5
_PICK_UP_SECONDS = 3  # a job is pushed only for a free slot, so one that waits longer was lost by Redis
_SILENCE_SECONDS = 8  # a worker that is silent for longer is gone
_DEADLY_JOB_WORKERS = 3  # a job under which this many workers have died is failed


@dataclass
class _Assignment:
    job: Job
    lane: Lane
    pushed: float = field(default_factory=time.monotonic)
    started: bool = False
    cancel: Callable[[], object] = lambda: None


def _identity(job: Job) -> tuple[int, int, int]:
    return job.scene, job.method, job.seed


class RedisDispatcher(Dispatcher):
    is_local = False

    def __init__(self, evaluator: EvaluatorService, redis: Redis, patience: float) -> None:
        """A run that no worker can serve is stopped after `patience` seconds."""
        super().__init__(evaluator)
        self._redis, self._patience = redis, patience
        self._backlog = Backlog(evaluator)
        self._lock = threading.RLock()  # guards the workers and the assignments
        self.workers: dict[str, Worker] = {}  # by token
        self._evaluator_lane = Lane(redis, 1, self._consume)  # submissions are scored even with no worker
        self._assigned: dict[tuple[int, int, int], _Assignment] = {}
        self._deaths: defaultdict[tuple[int, int, int], set[str]] = defaultdict(set)
        self._waiting: dict[int, tuple[float, str]] = {}  # by run: since when, and for what
        self._next_refresh = 0.0
        self._wake = threading.Event()

    def register(self, token: str, address: str, slots: int, plugins: Sequence[PluginInfo]) -> None:
        if slots == 0:
            self._drop(token)
        elif known := self.workers.get(token):
            known.update(plugins)
        else:
            worker = Worker(self._redis, slots, self._consume, address, token)
            try:
                worker.ask_for_plugins()
            except ServiceError as error:
                worker.close()
                raise Unavailable(
                    f"the worker cannot be called back; it may need --advertise. {error}"
                ) from None
            with self._lock:
                self._drop(token)
                self.workers[token] = worker
            logger.info("worker %s joined", address)
            self._wake.set()

    def plugins(self, task: str | None = None, names: Collection[str] = ()) -> list[PluginInfo]:
        # Asked afresh, so that a plugin edited a moment ago cannot be answered with its old scores.
        for token, worker in list(self.workers.items()):
            try:
                worker.ask_for_plugins()
            except (Unavailable, AccessDenied):
                self._drop(token)
        if names and not self.workers:
            raise ServiceError("no worker has registered. Start one with `sepbench serve worker`")
        return merge_plugins(list(self.workers.values()))

    def run_changed(self, run: Run) -> None:
        self._next_refresh = 0
        self._wake.set()

    def annotate(self, run: Run) -> Run:
        if run.state == "running" and (waiting := self._waiting.get(run.id)):
            run.message = waiting[1]
        return super().annotate(run)

    def work(self, stop: threading.Event) -> None:
        """Feed the queues until `stop` is set."""
        complaint = ""
        while not stop.is_set():
            self._wake.wait(_REFRESH_SECONDS)
            self._wake.clear()
            try:
                if time.monotonic() >= self._next_refresh:
                    self._next_refresh = time.monotonic() + _REFRESH_SECONDS
                    self._refresh()
                self._fill_slots()
            except (Unavailable, RedisError) as error:
                if complaint != str(error):
                    logger.warning("%s", complaint := str(error))
                stop.wait(_REFRESH_SECONDS)
        for token in list(self.workers):
            self._drop(token)

    def _refresh(self) -> None:
        now = time.monotonic()
        for token, worker in list(self.workers.items()):
            if now - worker.last_heard > _SILENCE_SECONDS:
                self._drop(token)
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
        offers = frozenset(offer for worker in list(self.workers.values()) for offer in worker.offers)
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

        for lane in (*list(self.workers.values()), self._evaluator_lane):
            busy = sum(assignment.lane is lane for assignment in list(self._assigned.values()))
            for _ in range(lane.slots - busy):
                if (job := self._backlog.take(lane.offers, is_free)) is None:
                    break
                self._assigned[_identity(job)] = _Assignment(job, lane)
                lane.queue.push(job)

    def _drop(self, token: str) -> None:
        """Its jobs are given to others. If it is alive after all, its next heartbeat brings it back."""
        with self._lock:
            if worker := self.workers.pop(token, None):
                worker.close()
                logger.info("worker %s left", worker.address)

    def _consume(self, lane: Lane, job: Job) -> None:
        with self._lock:
            assignment = self._assigned.get(_identity(job))
            if not assignment or assignment.started or (assignment.lane, assignment.job) != (lane, job):
                return  # Redis has no say in what runs
            assignment.started = True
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
        worker = assignment.lane
        assert isinstance(worker, Worker), "a plain lane is given no plugin's job"
        replies = worker.service.solve(problem)
        assignment.cancel = replies.cancel
        try:
            return list(replies)
        except (Unavailable, AccessDenied) as error:
            # Neither a cancelled run nor a worker that said it was leaving is a death.
            if assignment.job.run in self._backlog.runs and worker.token in self.workers:
                self._drop(worker.token)
                if replies.was_accepted and self._is_deadly(assignment.job, worker):
                    return [failure_part(f"{_DEADLY_JOB_WORKERS} workers died while they ran this job")]
            raise Unavailable(str(error)) from None

    def _is_deadly(self, job: Job, victim: Worker) -> bool:
        victims = self._deaths[_identity(job)]
        victims.add(victim.token)
        return len(victims) >= _DEADLY_JOB_WORKERS and bool(self._deaths.pop(_identity(job)))
