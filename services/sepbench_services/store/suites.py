"""Stored suites and their scenes."""

import json
import time
from dataclasses import dataclass
from functools import cached_property, lru_cache

from pydantic import TypeAdapter

from sepbench.definition import Definition
from sepbench.errors import AccessDenied, InputError, unknown_name
from sepbench.records import digest
from sepbench.rpc.caller import Caller
from sepbench.scenes.recipe import Recipe
from sepbench.suites.suite import AnyDefinition, AnyRecipe, Suite
from sepbench_services.store.database import Store

_RECIPE: TypeAdapter[Recipe] = TypeAdapter(AnyRecipe)
_DEFINITION: TypeAdapter[Definition] = TypeAdapter(AnyDefinition)
_FIELDS = "id, key, name, description, definition, columns, methods, scenes, hidden, owner"


@dataclass(frozen=True)
class StoredSuite:
    id: int
    key: str
    name: str
    description: str
    definition_json: str
    columns_json: str
    methods_json: str
    n_scenes: int
    hidden: bool
    owner: str

    @cached_property
    def definition(self) -> Definition:
        return parse_definition(self.definition_json)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(json.loads(self.columns_json))


@lru_cache
def parse_definition(text: str) -> Definition:
    return _DEFINITION.validate_python(json.loads(text))


def list_suites(store: Store) -> list[StoredSuite]:
    """The current version under each name."""
    rows = store.query(f"SELECT {_FIELDS}, max(used) FROM suites GROUP BY name ORDER BY name")
    return [StoredSuite(*row[:-1]) for row in rows]


def find_suite(store: Store, name_or_key: str) -> StoredSuite:
    sql = f"SELECT {_FIELDS} FROM suites WHERE ? IN (name, key) ORDER BY key = ?1 DESC, used DESC"
    rows = store.query(sql + " LIMIT 1", (name_or_key,)).fetchall()
    if not rows:
        raise unknown_name("stored suite", name_or_key, (suite.name for suite in list_suites(store)))
    return StoredSuite(*rows[0])


def save_suite(store: Store, suite: Suite, caller: Caller, *, make_current: bool = True) -> StoredSuite:
    """Earlier versions under the same name keep their results."""
    definition = suite.definition.model_dump_json()
    scenes = [
        (scene.name, json.dumps(scene.conditions), json.dumps(scene.groups), scene.id)
        for scene in suite.scenes
    ]
    key = digest(suite.name, definition, scenes)
    header = (suite.name, suite.description, definition, json.dumps(suite.definition.columns))
    with store.transaction() as database:
        for (owner,) in database.execute(
            "SELECT owner FROM suites WHERE name = ? ORDER BY used DESC LIMIT 1", header[:1]
        ):
            if not caller.may_change(owner):
                raise AccessDenied(
                    f"the suite name {suite.name!r} belongs to {owner}. Choose another with --name"
                )
        added = database.execute(
            "INSERT OR IGNORE INTO suites VALUES (NULL, ?, ?, ?, ?, ?, '[]', ?, 0, ?, 0)",
            (key, *header, len(scenes), caller.name),
        )
        if added.rowcount:
            recipes = ((scene.id, scene.recipe.model_dump_json()) for scene in suite.scenes)
            database.executemany("INSERT OR IGNORE INTO scenes (key, recipe) VALUES (?, ?)", recipes)
            database.executemany(
                "INSERT INTO suite_scenes SELECT ?, ?, id, ?, ?, ? FROM scenes WHERE key = ?",
                ((added.lastrowid, position, *scene) for position, scene in enumerate(scenes)),
            )
        database.execute(
            "UPDATE suites SET description = ?, methods = ?, used = max(used, ?) WHERE key = ?",
            (suite.description, json.dumps(suite.methods), time.time() if make_current else 0, key),
        )
        if suite.hidden:  # for good, and in every version: forgetting the flag once must reveal nothing
            database.execute("UPDATE suites SET hidden = 1 WHERE name = ?", header[:1])
    return find_suite(store, key)


def scene_numbers(store: Store, suite: StoredSuite) -> dict[str, int]:
    """Each scene's number in the store, by name, in the suite's order."""
    return dict(
        store.query("SELECT name, scene FROM suite_scenes WHERE suite = ? ORDER BY position", (suite.id,))
    )


def scene_number(store: Store, suite: StoredSuite, name: str) -> int:
    rows = store.query(
        "SELECT scene FROM suite_scenes WHERE suite = ? AND name = ?", (suite.id, name)
    ).fetchall()
    if not rows:
        raise InputError(f"suite {suite.name!r} has no scene named {name!r}")
    return int(rows[0][0])


def load_recipe(store: Store, scene: int) -> Recipe:
    (text,) = store.query("SELECT recipe FROM scenes WHERE id = ?", (scene,)).fetchone()
    return _RECIPE.validate_python(json.loads(text))
