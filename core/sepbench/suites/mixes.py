"""The `kind = "mix"` table: every cast of sources, at every placement and noise level."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice, product
from random import Random
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from sepbench.errors import InputError
from sepbench.records import Record
from sepbench.scenes.mix import Decibels, MixRecipe, Noise, SampleRate, Seconds, Seed, Source
from sepbench.scenes.spaces import MAX_SOURCES, Azimuth, Gains, Geometry, PerSource
from sepbench.suites.casting import Cast, stems, talkers
from sepbench.suites.library import KEMAR, Library
from sepbench.suites.stages import (
    Placement,
    RoomTable,
    Stage,
    format_angles,
    head,
    labelled,
    measured_rooms,
    pan,
)
from sepbench.suites.suite import MAX_SCENES, SuiteScene
from sepbench.suites.table import Label, SceneTable, Several

Azimuths = Annotated[tuple[Azimuth, ...], PerSource]
STAND_IN = "simulated stand-in"


def _as_rows(value: object) -> object:
    is_one_row = isinstance(value, list) and value and not isinstance(value[0], list)
    return [value] if is_one_row else value


class RandomAzimuths(Record):
    """Fresh azimuths for each cast: multiples of `step` in `within`, at least `apart` from each other."""

    sources: int = Field(2, ge=1, le=MAX_SOURCES)
    within: tuple[Azimuth, Azimuth] = (-80, 80)
    step: float = Field(5, ge=0.1)
    apart: float = Field(20, gt=0)

    def draw(self, rng: Random) -> tuple[float, ...]:
        low, high = self.within
        first, gap = -(-low // self.step), -(-self.apart // self.step)
        slots = int(high // self.step - first + 1 - (gap - 1) * (self.sources - 1))
        if slots < self.sources:
            raise InputError(
                f"{self.sources} azimuths {self.apart:g}° apart do not fit within {low:g}° to {high:g}°"
            )
        picks = sorted(rng.sample(range(slots), self.sources))
        azimuths = [
            round((first + pick + rank * (gap - 1)) * self.step, 6) for rank, pick in enumerate(picks)
        ]
        return tuple(rng.sample(azimuths, self.sources))


class MixTable(SceneTable):
    kind: Literal["mix"] = "mix"
    material: Literal["speech", "music"] = "speech"
    files: Annotated[tuple[str, ...], PerSource] | None = None  # one for each source, in place of the corpus
    sexes: Annotated[tuple[Literal["f", "m"], ...], PerSource] | None = None
    levels: Annotated[tuple[Decibels, ...], PerSource] | None = None
    count: int = Field(8, ge=1, le=MAX_SCENES)
    seconds: Seconds = 4.0
    sample_rate: SampleRate = 16_000
    seed: Seed = 0

    space: Literal["head", "room", "measured", "gains"] = "head"
    azimuths: Annotated[tuple[Azimuths, ...], BeforeValidator(_as_rows)] = ()
    random_azimuths: RandomAzimuths | None = None
    gains: tuple[tuple[float, ...], ...] | None = None
    hrtf: str | None = None
    rir: str | None = None
    room: RoomTable | None = None
    geometry: Geometry | None = None

    snr: Several[Decibels] | None = None
    background: str | None = None
    conditions: dict[str, Label] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _infer_space(cls, table: object) -> object:
        if not isinstance(table, dict):
            return table
        spaces = {"rir": "measured", "room": "room", "gains": "gains"}
        return {"space": next((space for key, space in spaces.items() if key in table), "head")} | table

    @model_validator(mode="after")
    def _require_coherent(self) -> Self:
        if sum(map(bool, (self.azimuths, self.random_azimuths, self._fixed_sources))) != 1:
            raise ValueError("give exactly one of azimuths, random_azimuths, gains and room.positions")
        lists = (*self.azimuths, self.files, self.sexes, self.levels)
        if any(values and len(values) != self.n_sources for values in lists):
            raise ValueError(
                f"azimuths, files, sexes and levels each need {self.n_sources} values: one a source"
            )
        spaces = {"hrtf": ["head"], "rir": ["measured"], "room": ["room", "measured"], "gains": ["gains"]}
        for key, allowed in spaces.items():
            if getattr(self, key) and self.space not in allowed:
                raise ValueError(f'{key} has no use with space = "{self.space}"')
        if self.sexes and (self.files or self.material != "speech"):
            raise ValueError("sexes applies only to speech from the corpus")
        if self.background and not self.snr:
            raise ValueError("background needs an snr")
        return self

    @property
    def _fixed_sources(self) -> int:
        """How many sources are placed without azimuths."""
        return len(self.gains or (self.room and self.room.positions) or ())

    @property
    def n_sources(self) -> int:
        if self.random_azimuths:
            return self.random_azimuths.sources
        return self._fixed_sources or len(self.azimuths[0])

    def expand(self, library: Library) -> Iterator[SuiteScene]:
        rng = Random(self.seed)
        stages = self._stages(library)
        casts = list(islice(self._casts(library, rng), self.count))
        if not casts:
            raise InputError(f"no song has {self.n_sources} stems that play together for {self.seconds:g} s")
        drawn = [self.random_azimuths.draw(rng) if self.random_azimuths else () for _ in casts]
        layouts, snrs = self.azimuths or [()], self.snr or [None]
        total = len(stages) * len(layouts) * len(snrs) * len(casts)
        if total > MAX_SCENES:
            raise InputError(f"it makes {total:,} scenes, and the limit is {MAX_SCENES:,}")
        scenes = product(stages, layouts, snrs, zip(casts, drawn, strict=True))
        for number, (stage, layout, snr, (cast, own)) in enumerate(scenes, 1):
            azimuths = layout or own
            placement = stage(azimuths)
            conditions = {"angles": format_angles(azimuths)} if azimuths else {}
            conditions |= placement.conditions | ({} if snr is None else {"snr": f"{snr:g}"})
            yield SuiteScene(
                name=f"{self.name}-{number:0{len(str(total))}}",  # a hidden suite's names give nothing away
                recipe=self._recipe(library, cast, placement, snr, rng),
                conditions=conditions | {"sources": str(self.n_sources)} | cast.conditions | self.conditions,
                groups=cast.groups,
            )

    def _recipe(
        self, library: Library, cast: Cast, placement: Placement, snr: float | None, rng: Random
    ) -> MixRecipe:
        sources = cast.sources
        if self.levels:
            sources = tuple(
                one.model_copy(update={"level": level})
                for one, level in zip(sources, self.levels, strict=True)
            )
        background = library.audio_asset(self.background) if self.background else None
        return MixRecipe(
            sources=sources,
            space=placement.space,
            seconds=self.seconds,
            sample_rate=self.sample_rate,
            noise=None if snr is None else Noise(snr=snr, recording=background),
            geometry=self.geometry or placement.geometry,
            seed=0 if snr is None else rng.getrandbits(48),
        )

    def _casts(self, library: Library, rng: Random) -> Iterator[Cast]:
        if self.files:
            sources = tuple(Source(clips=(library.audio_asset(file),)) for file in self.files)
            return iter([Cast(sources, self.files)])
        if self.material == "music":
            return stems(library, self.n_sources, self.seconds, rng)
        return talkers(library, self.sexes or [""] * self.n_sources, self.seconds, rng)

    def _stages(self, library: Library) -> Sequence[Stage]:
        if (gains := self.gains) is not None:
            return [lambda _: Placement(Gains(gains=gains))]
        if self.space == "gains":
            return [pan]
        if self.space == "head":
            path = library.option("hrtf") or (library.file(self.hrtf) if self.hrtf else KEMAR)
            return [partial(head, library, path)]
        room = self.room or RoomTable()
        responses = None if room.positions else library.option("rir")
        if self.space == "measured":
            responses = responses or (library.file(self.rir) if self.rir else library.corpus.responses)
        if responses:
            return measured_rooms(library, responses)
        if self.space == "room":
            return room.stages()
        if not self.room:
            raise InputError("it needs measured responses: pass --rir, or a --corpus with a rir/ folder")
        library.notes.add("No measured responses were given (--rir), so a simulated room stands in for them.")
        return [labelled(stage, room=STAND_IN) for stage in room.stages()]
