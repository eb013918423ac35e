"""Settings of the current process that only Linux offers."""

import ctypes
import signal
import sys

_PR_SET_PDEATHSIG = 1
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def die_with_parent(signal_number: int = signal.SIGKILL) -> None:
    """Have Linux signal this process when the thread that started it ends, even inside native code."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal_number)


def keep_freed_memory() -> None:
    """glibc returns each job's buffers to the kernel, and faulting them in again slows short jobs."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 128 << 20)
