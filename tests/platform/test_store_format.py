"""Every release opens the store in tests/fixtures/v1, whole. Never regenerate it."""

import shutil
import sqlite3
from pathlib import Path

import pytest

from sepbench import InputError, ServiceError
from sepbench_orchestrator.local import LocalClient
from sepbench_services.store.database import FORMAT_VERSION, Store

AUXIVA = "auxiva:n_fft=64"


@pytest.fixture
def store(tmp_path):
    return shutil.copytree(Path(__file__).parents[1] / "fixtures/v1/store", tmp_path / "store")


def test_version_1_opens_with_its_scores_audio_and_runs(store):
    with LocalClient(store, jobs=1) as client:
        jobs = {(job.method, job.scene, job.seed): job for job in client.results("kept")}
        assert len(jobs) == 10
        assert jobs[AUXIVA, "room-1", 1].scores["sdr"] == -3.979420147584703
        assert jobs["outside", "room-1", 0].scores["sdr"] == 0.92098588118364
        assert jobs[AUXIVA, "listed", 0].status == "skipped"
        assert jobs["outside", "listed", 0].status == "failed"
        assert client.leaderboard("kept").row("oracle-irm").scores["sdr"].value == pytest.approx(
            32.0496, abs=1e-4
        )
        assert [run.state for run in client.runs()] == ["finished"] * 2
        assert {suite.name: suite.hidden for suite in client.suites()} == {"kept": False, "secret": True}
        for scene in ("room-1", "listed"):
            assert client.audio("kept", scene, 1).samples.shape == (1, 800)
            assert client.audio("kept", scene, 1, "oracle-irm").samples.any()
        assert client.wait(client.submit("kept", "oracle-ibm")).failed == 0


def test_a_later_format_is_refused_untouched(store):
    sqlite3.connect(store / "results.sqlite").execute(
        f"PRAGMA user_version = {FORMAT_VERSION + 1}"
    ).connection.close()
    before = (store / "results.sqlite").read_bytes()
    with pytest.raises(InputError, match=f"format version {FORMAT_VERSION + 1}"):
        Store(store)
    assert (store / "results.sqlite").read_bytes() == before


def test_a_damaged_store_is_named(store):
    (store / "results.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(ServiceError, match=f"{store}: file is not a database"):
        Store(store)
