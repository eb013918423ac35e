"""What a consumer does with whatever it finds in a real Redis."""

import pickle
import subprocess
import zlib
from queue import SimpleQueue

import pytest
from redis import Redis
from rq import Callback, Queue
from rq.serializers import JSONSerializer

from sepbench.v1.common_pb2 import Job
from sepbench_orchestrator.redis_dispatch.consumer import JobQueue
from sepbench_orchestrator.valkey import find_redis_server
from tests.platform.support import until

JOB = Job(run=1, scene=2, method=3, seed=4)
called = []


def forbidden(*arguments):
    called.append(arguments)


class Pickled:
    def __reduce__(self):
        return forbidden, ()


@pytest.fixture
def redis(tmp_path_factory):
    folder = tmp_path_factory.mktemp("redis")
    command = [find_redis_server(), "--port", "0", "--unixsocket", "socket", "--save", ""]
    with subprocess.Popen(command, cwd=folder) as server:
        until((folder / "socket").exists)
        yield Redis(unix_socket_path=str(folder / "socket"))
        server.terminate()


def test_only_the_one_function_runs_on_json_without_callbacks(redis):
    planted = Queue("sepbench-test", redis, serializer=JSONSerializer)
    callback = Callback(f"{__name__}.forbidden")
    planted.enqueue(f"{__name__}.forbidden", on_failure=callback)
    planted.enqueue("sepbench.run_job", run=9, on_success=callback)
    redis.hset(planted.enqueue("sepbench.run_job").key, "data", zlib.compress(pickle.dumps(Pickled())))
    handled = SimpleQueue()
    queue = JobQueue(redis, "test", 1, handled.put)
    queue.push(JOB)
    assert [handled.get(timeout=30), handled.get(timeout=30)] == [Job(run=9), JOB]
    assert called == []
    queue.close()


def test_finished_jobs_leave_nothing_in_redis(redis):
    handled = SimpleQueue()
    queue = JobQueue(redis, "test", 1, handled.put)
    for _ in range(100):
        queue.push(JOB)
        assert handled.get(timeout=30) == JOB
    until(lambda: redis.dbsize() < 10, seconds=10)
    queue.close()
