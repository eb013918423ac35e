"""The workers that have registered, and what they offer."""

import secrets
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from redis import Redis

from sepbench.rpc.remote import Connection
from sepbench.v1 import worker_pb2
from sepbench.v1.common_pb2 import Job, ListMethodsRequest, PluginInfo
from sepbench_orchestrator.redis_dispatch.backlog import Offers
from sepbench_orchestrator.redis_dispatch.consumer import JobQueue

_ANSWER_SECONDS = 120  # after an edit, a worker imports its plugins again


class Lane:
    """Slots that are fed through one queue. A plain lane does only the evaluator's own jobs."""

    def __init__(self, redis: Redis, slots: int, handle: Callable[["Lane", Job], None]) -> None:
        self.slots = slots
        self.offers: Offers = frozenset()
        self.queue = JobQueue(redis, secrets.token_hex(8), slots, partial(handle, self))


class Worker(Lane):
    def __init__(
        self, redis: Redis, slots: int, handle: Callable[[Lane, Job], None], address: str, token: str
    ) -> None:
        self.address, self.token = address, token
        self.last_heard = time.monotonic()
        self.plugins: Sequence[PluginInfo] = ()
        self._connection = Connection(address, token)
        self.service = self._connection.service(worker_pb2)
        super().__init__(redis, slots, handle)

    def update(self, plugins: Sequence[PluginInfo]) -> None:
        self.plugins, self.last_heard = plugins, time.monotonic()
        self.offers = frozenset((plugin.name, plugin.fingerprint) for plugin in plugins if not plugin.problem)

    def ask_for_plugins(self) -> None:
        self.update(self.service.list_methods(ListMethodsRequest(), timeout=_ANSWER_SECONDS).methods)

    def close(self) -> None:
        self.queue.close()
        self._connection.close()


def merge_plugins(workers: Iterable[Worker]) -> list[PluginInfo]:
    """One plugin for each name.

    Different source under one name is an error. Where only the environments differ, the most slots win.
    """
    offers = defaultdict(list)
    for worker in workers:
        for plugin in worker.plugins:
            offers[plugin.task, plugin.name].append((plugin, worker))
    merged = []
    for (task, name), offered in sorted(offers.items()):
        working = [(plugin, worker) for plugin, worker in offered if not plugin.problem]
        hosts = {plugin.source_digest: worker.address for plugin, worker in working}
        if len(hosts) > 1:
            problem = (
                f"two different plugins are named {name!r}, at {' and '.join(hosts.values())}. "
                "Rename or upgrade one, or start its worker with --only"
            )
            merged.append(PluginInfo(name=name, task=task, problem=problem))
            continue
        slots = Counter(plugin.fingerprint for plugin, worker in working for _ in range(worker.slots))
        merged.append(
            max(
                (plugin for plugin, _ in offered),
                key=lambda each: (slots[each.fingerprint], each.fingerprint),
            )
        )
    return merged
