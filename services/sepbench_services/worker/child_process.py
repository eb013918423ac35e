"""One warm child process, and the limits that are enforced on it from outside."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection

import psutil

_COMMAND = (sys.executable, "-P", "-u", "-m", "sepbench_services.worker.child")  # -u: a kill loses no print
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_POLL_SECONDS = 0.05
_EXIT_SECONDS = 2
_CENSUS_SECONDS = 0.5  # finding a process's descendants reads the whole process table

# A child dies with the thread that started it, so one lasting thread starts them all.
_parent_thread = ThreadPoolExecutor(1, "plugin-parent")


class Crashed(Exception):
    pass


class OverLimit(Exception):
    pass


class ChildProcess:
    """`checkpoint` is called while it works, and may raise. After any error, it must be closed."""

    def __init__(self, memory_bytes: int, checkpoint: Callable[[], None]) -> None:
        self._memory_bytes, self._checkpoint = memory_bytes, checkpoint
        self._descendants: list[psutil.Process] = []
        self._next_census = 0.0
        ours, theirs = socket.socketpair()
        environment = {name: value for name, value in os.environ.items() if not _is_secret(name)}
        with ours, theirs:
            self._process = _parent_thread.submit(
                psutil.Popen,
                [*_COMMAND, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=2,  # standard output is for results
                env=_ONE_THREAD | environment,
                start_new_session=True,  # Ctrl-C is its host's to handle
            ).result()
            self._connection = Connection(ours.detach())

    def exchange(self, request: Iterable[bytes], seconds: float) -> list[bytes]:
        began = time.monotonic()
        try:
            for message in request:
                self._connection.send_bytes(message)
            return list(iter(lambda: self._receive(began, seconds), b""))
        except (EOFError, OSError, psutil.Error):
            # Its socket closes a moment before it has an exit status of its own.
            deadline = time.monotonic() + _EXIT_SECONDS
            while not self._has_exited() and time.monotonic() < deadline:
                time.sleep(0.005)
            self.close()
            raise Crashed(f"the plugin's process {_describe_exit(self._process.returncode)}") from None

    def close(self) -> None:
        """End it, with every process that it started."""
        if self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        self._connection.close()

    def _receive(self, began: float, seconds: float) -> bytes:
        while not self._connection.poll(_POLL_SECONDS):
            self._checkpoint()
            if time.monotonic() - began > seconds:
                raise OverLimit(f"the plugin was stopped at its time limit of {seconds:g} s")
            if self._has_exited():
                raise EOFError  # a process that it forked still holds the socket open
            if (used := self._memory_used()) > self._memory_bytes:
                limit = f"{self._memory_bytes / 1e9:.2f} GB"
                raise OverLimit(f"the plugin took {used / 1e9:.2f} GB, over its memory limit of {limit}")
        return self._connection.recv_bytes()

    def _memory_used(self) -> int:
        """With the processes that it started. Pages that forks share count once, where that matters."""
        if time.monotonic() > self._next_census:
            self._descendants = self._process.children(recursive=True)
            self._next_census = time.monotonic() + _CENSUS_SECONDS
        family = [self._process, *self._descendants]
        resident = _total(family, lambda process: process.memory_info().rss)
        if resident <= self._memory_bytes or not self._descendants:
            return resident
        return _total(family, lambda process: process.memory_full_info().pss)

    def _has_exited(self) -> bool:
        return self._process.status() == psutil.STATUS_ZOMBIE


def _total(processes: Iterable[psutil.Process], measure: Callable[[psutil.Process], int]) -> int:
    total = 0
    for process in processes:
        with contextlib.suppress(psutil.Error):  # it has ended meanwhile
            total += measure(process)
    return total


def _is_secret(name: str) -> bool:
    return name.startswith("SEPBENCH_") and name.endswith(("_TOKEN", "_REDIS_URL"))


def _describe_exit(code: int | None) -> str:
    if code is not None and code < 0:
        return f"died of signal {-code} ({signal.strsignal(-code)})"
    return f"exited with status {code}"
