"""The `kind = "recorded"` table: one existing mixture. Manifests and datasets become rows of this form."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from sepbench.errors import InputError
from sepbench.scenes.mix import Start
from sepbench.scenes.recorded import RecordedRecipe
from sepbench.scenes.spaces import Geometry
from sepbench.suites.library import Library
from sepbench.suites.suite import SuiteScene
from sepbench.suites.table import Label, SceneTable, Several


class RecordedTable(SceneTable):
    kind: Literal["recorded"] = "recorded"
    mixture: str
    references: Several[str]
    dry: tuple[str, ...] = ()
    start: Start = 0.0
    seconds: float | None = None
    geometry: Geometry | None = None
    conditions: dict[str, Label] = Field(default_factory=dict)
    groups: Several[Label] | tuple[()] = ()

    def expand(self, library: Library) -> Iterator[SuiteScene]:
        paths = {written: library.file(written) for written in (self.mixture, *self.references, *self.dry)}
        if len({paths[written] for written in self.references}) < len(self.references):
            raise InputError(f"a file is given twice among the references {', '.join(self.references)}")
        infos = {written: library.info(path) for written, path in paths.items()}
        assets = {written: library.asset(path) for written, path in paths.items()}
        recipe = RecordedRecipe(
            mixture=assets[self.mixture],
            references=tuple(assets[written] for written in self.references),
            dry=tuple(assets[written] for written in self.dry),
            start=self.start,
            seconds=self.seconds,
            geometry=self.geometry,
        )
        recipe.check({assets[written]: info for written, info in infos.items()})
        conditions = {"sources": str(len(self.references))} | self.conditions
        yield SuiteScene(name=self.name, recipe=recipe, conditions=conditions, groups=self.groups)
