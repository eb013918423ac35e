"""`sepbench serve evaluator`: the one process of a deployment that opens the store."""

import fcntl
import threading

from sepbench.errors import ServiceError
from sepbench.v1 import evaluator_pb2, results_pb2, suites_pb2
from sepbench_services.evaluator.service import open_evaluator
from sepbench_services.serving.server import Listener, serving
from sepbench_services.serving.tokens import only_token, relayed_caller
from sepbench_services.store.database import Store


def serve_evaluator(store: Store, listener: Listener, token: str, stop: threading.Event) -> None:
    with (store.folder / "evaluator.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ServiceError(f"another evaluator is already serving {store.folder}") from None
        evaluator = open_evaluator(store)
        services = {
            evaluator_pb2: evaluator.jobs,
            suites_pb2: evaluator.suites,
            results_pb2: evaluator.results,
        }
        with serving(services, listener, only_token(token, relayed_caller)):
            stop.wait()
