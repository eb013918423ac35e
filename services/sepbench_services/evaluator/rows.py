"""A stored suite's rows, and how they are named to users."""

import re
from collections.abc import Sequence
from typing import NamedTuple, cast

from sepbench.boards.metrics import RTF
from sepbench.boards.models import JobStatus, Kind, SuiteInfo
from sepbench.errors import unknown_name
from sepbench_services.store.database import Store
from sepbench_services.store.results import Status
from sepbench_services.store.suites import StoredSuite

STATUS_NAMES = [cast(JobStatus, status.name.lower()) for status in Status]


class StoredEntry(NamedTuple):
    label: str
    kind: Kind
    seeds: int
    method: int
    revision: int
    versions_json: str


def stored_entries(store: Store, suite: StoredSuite) -> tuple[StoredEntry, ...]:
    """The suite's rows. This value changes whenever one of their results does."""
    sql = """SELECT label, kind, seeds, method, revision, versions FROM entries JOIN methods ON id = method
             WHERE suite = ? AND definition = ? ORDER BY label"""
    return tuple(map(StoredEntry._make, store.query(sql, (suite.id, suite.definition_json))))


def find_entry(entries: Sequence[StoredEntry], label: str) -> StoredEntry:
    """The row that a user means, who may type its settings in another order or letter case."""

    def words(text: str) -> list[str]:
        return sorted(re.split("[:,]", text.lower().replace(" ", "")))

    exact = [entry for entry in entries if entry.label == label]
    found = exact or [entry for entry in entries if words(entry.label) == words(label)]
    if len(found) != 1:
        raise unknown_name("method on this board", label, (entry.label for entry in entries))
    return found[0]


def suite_info(suite: StoredSuite, entries: Sequence[StoredEntry]) -> SuiteInfo:
    definition = suite.definition
    return SuiteInfo(
        name=suite.name,
        key=suite.key,
        description=suite.description,
        task=definition.task,
        definition=definition.describe(),
        rank_by=definition.rank_by,
        metrics=(*suite.columns, RTF),
        scenes=suite.n_scenes,
        methods=sum(entry.kind in ("plugin", "submission") for entry in entries),
        hidden=suite.hidden,
    )
