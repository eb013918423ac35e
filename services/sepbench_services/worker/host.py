"""One warm child process, and the limits that are enforced on it from outside."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain
from multiprocessing.connection import Connection

import psutil

from sepbench.errors import ServiceError, Unavailable
from sepbench.rpc.caller import current_caller
from sepbench.rpc.chunks import failure_part
from sepbench.v1.common_pb2 import OutcomePart, PluginInfo, ProblemPart

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_ATTEMPTS = 3  # a child may be killed through no fault of its plugin
_POLL_SECONDS = 0.05
_LOAD_SECONDS = 300

# A child dies with the thread that started it, so one lasting thread starts them all.
_parent_thread = ThreadPoolExecutor(1, "plugin-parent")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Limits:
    seconds: float | None = None  # by default 10 minutes, or 30 times the mixture's length if that is more
    memory_bytes: int = field(default_factory=lambda: psutil.virtual_memory().total // 2)


class _Crashed(Exception):
    pass


class _OverLimit(Exception):
    pass


class PluginHost:
    """Used by one thread at a time, except that any thread may `close` it."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._child: tuple[psutil.Popen, Connection] | None = None
        self._loaded: dict[tuple[str, str], PluginInfo] = {}
        self._closed = False

    def describe(self, name: str, task: str) -> PluginInfo:
        try:
            return self._load(name, task)
        except (_Crashed, _OverLimit) as error:
            return PluginInfo(name=name, task=task, problem=f"method {name!r} cannot be loaded: {error}")

    def solve(self, problem: Sequence[ProblemPart]) -> list[OutcomePart]:
        header = problem[0].header
        method = header.method
        seconds = self._limits.seconds or max(600, 30 * header.mixture.shape[-1] / header.sample_rate)
        for _ in range(_ATTEMPTS):
            try:
                if self._load(method.name, method.task).fingerprint != method.fingerprint:
                    self.restart()
                    if self._load(method.name, method.task).fingerprint != method.fingerprint:
                        raise ServiceError(
                            f"{method.name} or sepbench changed during the run. Start it again"
                        )
                request = chain([b""], (part.SerializeToString() for part in problem))
                return [OutcomePart.FromString(reply) for reply in self._exchange(request, seconds)]
            except _Crashed as crash:
                message = f"{crash}, in each of {_ATTEMPTS} attempts"
            except _OverLimit as error:
                return [failure_part(str(error))]
        return [failure_part(message)]

    def restart(self) -> None:
        """End the child. The next request starts another, which imports the code as it is then."""
        self._kill()
        if self._child:
            process, connection = self._child
            process.wait()
            connection.close()
        self._child = None
        self._loaded.clear()

    def close(self) -> None:
        """A request in progress raises `Unavailable`, so that no failure is recorded for it."""
        self._closed = True
        self._kill()

    def _kill(self) -> None:
        if (child := self._child) and child[0].returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child[0].pid, signal.SIGKILL)

    def _load(self, name: str, task: str) -> PluginInfo:
        if (name, task) not in self._loaded:
            (reply,) = self._exchange([PluginInfo(name=name, task=task).SerializeToString()], _LOAD_SECONDS)
            self._loaded[name, task] = PluginInfo.FromString(reply)
        return self._loaded[name, task]

    def _exchange(self, request: Iterable[bytes], seconds: float) -> list[bytes]:
        self._require_wanted()
        process, connection = self._child = self._child or _parent_thread.submit(_start_child).result()
        deadline = time.monotonic() + seconds
        try:
            for message in request:
                connection.send_bytes(message)
            while not connection.poll(_POLL_SECONDS):
                self._require_wanted()
                if time.monotonic() > deadline:
                    raise _OverLimit(f"the plugin was stopped at its time limit of {seconds:g} s")
                if process.status() == psutil.STATUS_ZOMBIE:
                    raise EOFError  # a process that it forked still holds the socket open
                if (used := process.memory_info().rss) > self._limits.memory_bytes:
                    limit = self._limits.memory_bytes
                    raise _OverLimit(
                        f"the plugin took {used / 1e9:.2f} GB, over its memory limit of {limit / 1e9:.2f} GB"
                    )
            return list(iter(connection.recv_bytes, b""))
        except (EOFError, OSError, psutil.Error):
            self._await_exit(process)
            self.restart()
            self._require_wanted()
            raise _Crashed(f"the plugin's process {_describe_exit(process.returncode)}") from None
        except BaseException:
            self.restart()
            raise

    def _await_exit(self, process: psutil.Popen) -> None:
        """Its socket closes a moment before it has an exit status of its own."""
        deadline = time.monotonic() + 2
        while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
            time.sleep(0.005)

    def _require_wanted(self) -> None:
        if self._closed or not current_caller.get().is_waiting():
            raise Unavailable("the job was cancelled")


def _start_child() -> tuple[psutil.Popen, Connection]:
    ours, theirs = socket.socketpair()
    environment = {name: value for name, value in os.environ.items() if not _is_secret(name)}
    with theirs:
        process = psutil.Popen(
            [sys.executable, "-P", "-m", "sepbench_services.worker.child", str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=2,  # standard output is for results
            env=ONE_THREAD | environment,
            start_new_session=True,  # Ctrl-C is its host's to handle
        )
    return process, Connection(ours.detach())


def _is_secret(name: str) -> bool:
    return name.startswith("SEPBENCH_") and name.endswith(("_TOKEN", "_REDIS_URL"))


def _describe_exit(code: int | None) -> str:
    if code is not None and code < 0:
        return f"died of signal {-code} ({signal.strsignal(-code)})"
    return f"exited with status {code}"
