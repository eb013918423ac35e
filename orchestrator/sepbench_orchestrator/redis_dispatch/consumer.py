"""RQ, restricted to one function on JSON, and run in threads."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from redis import Redis, RedisError
from rq import Queue, SimpleWorker
from rq.exceptions import StopRequested
from rq.job import Job as RqJob
from rq.serializers import JSONSerializer
from rq.timeouts import BaseDeathPenalty

from sepbench.v1.common_pb2 import Job

_FUNCTION = "sepbench.run_job"
_PLAIN_FIELDS = {b"data", b"created_at", b"origin", b"status", b"enqueued_at", b"timeout", b"result_ttl"}
_KEY_SECONDS = 60
logger = logging.getLogger("sepbench.orchestrator")


class _PlainJob(RqJob):
    """Read from Redis without callbacks, webhooks, retries or dependencies, and never imported."""

    def restore(self, raw_data: dict[bytes, bytes]) -> None:
        super().restore({field: value for field, value in raw_data.items() if field in _PLAIN_FIELDS})
        self.failure_ttl = _KEY_SECONDS


class _NoTimeLimit(BaseDeathPenalty):
    """RQ's limit needs the main thread and cannot stop native code. Workers enforce their own."""

    def setup_death_penalty(self) -> None:
        pass

    def cancel_death_penalty(self) -> None:
        pass


class _ThreadWorker(SimpleWorker):
    death_penalty_class = _NoTimeLimit
    max_connection_wait_time = 1.0
    handle: Callable[[Job], None]
    stop: threading.Event

    def perform_job(self, job: RqJob, *arguments: Any, **named: Any) -> bool:
        job._execute = lambda: self._run_allowed(job)  # type: ignore[method-assign]
        return super().perform_job(job, *arguments, **named)

    def _run_allowed(self, job: RqJob) -> None:
        if job.func_name != _FUNCTION:
            raise ValueError(f"refused to run {job.func_name!r}: only {_FUNCTION} is allowed")
        self.handle(Job(**job.kwargs))

    def check_for_suspension(self, burst: bool) -> None:
        """Nothing in Redis can suspend it."""

    def heartbeat(self, timeout: int | None = None, pipeline: Any = None) -> None:
        """The scheduler knows its own threads, so eleven round trips a job would tell it nothing."""
        if pipeline is not None:
            super().heartbeat(timeout, pipeline)
        elif self.stop.is_set():
            raise StopRequested  # RQ comes here between jobs, and between its attempts to reach Redis

    def set_state(self, state: str, pipeline: Any = None) -> None:
        self._state = state

    def subscribe(self) -> None:
        """It takes no commands from Redis."""

    def _install_signal_handlers(self) -> None:
        """Signals are the orchestrator's."""


class JobQueue:
    """One worker's queue, with a consumer for each of its slots."""

    def __init__(self, redis: Redis, name: str, slots: int, handle: Callable[[Job], None]) -> None:
        self._queue = Queue(f"sepbench-{name}", redis, serializer=JSONSerializer, job_class=_PlainJob)
        self._handle = handle
        self._stop = threading.Event()
        for _ in range(slots):
            threading.Thread(target=self._consume, daemon=True).start()

    def push(self, job: Job) -> None:
        ids = {"run": job.run, "scene": job.scene, "method": job.method, "seed": job.seed}
        self._queue.enqueue_call(_FUNCTION, kwargs=ids, timeout=-1, result_ttl=0, ttl=_KEY_SECONDS)

    def close(self) -> None:
        self._stop.set()

    def _consume(self) -> None:
        """An RQ worker gives up when Redis restarts under it, so each is replaced until the queue closes."""
        while not self._stop.is_set():
            try:
                worker = _ThreadWorker(
                    self._queue, serializer=JSONSerializer, job_class=_PlainJob, log_job_description=False
                )
                worker.handle, worker.stop = self._handle, self._stop
                worker.work(logging_level="WARNING", max_idle_time=10)
            except RedisError as error:
                logger.warning("Redis: %s", error)
                self._stop.wait(0.5)
        try:
            self._queue.delete()
            self._queue.connection.delete(self._queue.intermediate_queue_key)
        except RedisError as error:
            logger.warning("Redis: %s", error)
