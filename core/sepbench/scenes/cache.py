"""One bounded cache for the decoded clips and impulse responses that scenes share."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from threading import Lock

from sepbench.arrays import Real

_ENTRY_BYTES = 1_000  # charged for the key, so that tiny arrays cannot pile up


class ArrayCache:
    """Keeps the most recently used arrays, read-only, up to `capacity` bytes. Threads may share it."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._arrays: OrderedDict[Hashable, Real] = OrderedDict()
        self._bytes = 0
        self._lock = Lock()

    def get(self, key: Hashable, compute: Callable[[], Real]) -> Real:
        with self._lock:
            if key in self._arrays:
                self._arrays.move_to_end(key)
                return self._arrays[key]
        array = compute()
        array.flags.writeable = False
        with self._lock:
            if key not in self._arrays and array.nbytes <= self._capacity // 4:
                self._arrays[key] = array
                self._bytes += array.nbytes + _ENTRY_BYTES
            while self._bytes > self._capacity:
                self._bytes -= self._arrays.popitem(last=False)[1].nbytes + _ENTRY_BYTES
        return array

    def clear(self) -> None:
        with self._lock:
            self._arrays.clear()
            self._bytes = 0


CACHE = ArrayCache(64 << 20)
