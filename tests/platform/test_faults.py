"""Each part of a deployment is killed in mid-run, and nothing is lost or doubled."""

import contextlib
import os

import pytest

from sepbench import Client, ServiceError
from sepbench_orchestrator.local import LocalClient
from sepbench_orchestrator.supervisor import free_port
from tests.platform.support import (
    PARTS,
    TRIAL_PLUGINS,
    alive,
    scores_by_job,
    started,
    trial_site,
    until,
    up,
    with_site,
    write_suite,
)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    return with_site(trial_site(tmp_path_factory.mktemp("site")))


@pytest.fixture(scope="module")
def platform(tmp_path_factory, environment):
    with up(tmp_path_factory.mktemp("store"), "--workers", 1, env=environment) as running:
        yield running
        children = running.process.children(recursive=True)
        running.process.kill()
        until(lambda: not alive(children), seconds=20)  # even SIGKILL leaves nothing behind


@pytest.mark.parametrize("victim", PARTS)
def test_a_killed_process_changes_no_result(platform, tmp_path, victim):
    suite = write_suite(tmp_path, count=10, seconds=1 + list(PARTS).index(victim) / 10)
    with Client(platform.address) as client:
        run = client.submit(suite, "slow:seconds=0.1")
        next(update for update in client.watch(run) if update.done >= 9)
        (process,) = platform.processes(PARTS[victim])
        process.kill()
        finished = client.wait(run)
        served = scores_by_job(client, "tiny")
    assert (finished.done, finished.total, finished.failed) == (30, 30, 0)
    with LocalClient(tmp_path / "undisturbed", jobs=1) as local:
        local.wait(local.submit(suite, f"{TRIAL_PLUGINS}:ears"))
        assert sorted(map(str, served.values())) == sorted(map(str, scores_by_job(local, "tiny").values()))


def test_a_job_that_kills_its_workers_fails_alone(platform, tmp_path):
    with Client(platform.address) as client:
        finished = client.wait(
            client.submit(write_suite(tmp_path, "deadly", count=1), ["kills_worker", "ears"])
        )
        board = client.leaderboard("deadly")
    assert finished.failed == 1
    assert "3 workers died" in board.row("kills_worker").problem
    assert board.row("ears").rank == 1


def test_a_run_whose_worker_leaves_says_so_and_can_resume(platform, environment, tmp_path):
    redis_url = platform.processes("serve orchestrator")[0].environ()["SEPBENCH_REDIS_URL"]
    evaluator, orchestrator = free_port(), free_port()
    address = f"127.0.0.1:{orchestrator}"
    options = ("--port", orchestrator, "--evaluator", f"127.0.0.1:{evaluator}", "--patience", 1)
    suite = write_suite(tmp_path, count=6)

    @contextlib.contextmanager
    def worker():
        with started("serve", "worker", "--orchestrator", address, "--only", "slow", env=environment):
            until(is_offered)
            yield

    def is_offered():
        with contextlib.suppress(ServiceError):
            return "slow" in [method.name for method in client.methods()]

    with (
        started("serve", "evaluator", "--port", evaluator, cwd=tmp_path),
        started(
            "serve",
            "orchestrator",
            *options,
            cwd=tmp_path,
            env=os.environ | {"SEPBENCH_REDIS_URL": redis_url},
        ),
        Client(address) as client,
    ):
        with worker():
            run = client.submit(suite, "slow")
            next(update for update in client.watch(run) if update.done >= 3)
        with pytest.raises(ServiceError, match="no worker offers the version of slow"):
            client.wait(run)
        with worker():
            resumed = client.wait(client.submit(suite, "slow"))
    assert resumed.reused >= 3
    assert resumed.failed == 0
