"""The `kind = "mix"` table: every cast of sources, at every placement and noise level."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import islice, product
from random import Random
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from sepbench.errors import InputError
from sepbench.scenes.clips import require_size
from sepbench.scenes.mix import Decibels, MixRecipe, Noise, SampleRate, Seconds, Seed, Start
from sepbench.scenes.spaces import Azimuth, Gains, Geometry, PerSource
from sepbench.suites.azimuths import RandomAzimuths
from sepbench.suites.casting import Cast, listed, random_start, stems, talkers
from sepbench.suites.library import KEMAR, Library
from sepbench.suites.stages import (
    Placement,
    RoomTable,
    Stage,
    format_angles,
    head,
    measured_rooms,
    pan,
)
from sepbench.suites.suite import MAX_SCENES, SuiteScene
from sepbench.suites.table import Label, SceneTable, Several

Azimuths = Annotated[tuple[Azimuth, ...], PerSource]


def _as_rows(value: object) -> object:
    is_one_row = isinstance(value, list) and value and not isinstance(value[0], list)
    return [value] if is_one_row else value


class MixTable(SceneTable):
    kind: Literal["mix"] = "mix"
    material: Literal["speech", "music"] = "speech"
    files: Annotated[tuple[str, ...], PerSource] | None = None  # one for each source, in place of the corpus
    start: Start = 0.0  # seconds into `files`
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
        if self.start and not self.files:
            raise ValueError("start applies only to files")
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
            raise InputError(
                f"the corpus has no {self.n_sources} {self.material} recordings that sound together"
            )
        layouts, snrs = self.azimuths or [()], self.snr or [None]
        total = len(stages) * len(layouts) * len(snrs) * len(casts)
        if total > MAX_SCENES:
            raise InputError(f"it makes {total:,} scenes, and the limit is {MAX_SCENES:,}")
        draw = cache(partial(self._draw, len(casts), rng))  # rooms that offer the same azimuths get the same
        scenes = product(stages, layouts, snrs, enumerate(casts))
        for number, (stage, layout, snr, (index, cast)) in enumerate(scenes, 1):
            azimuths = layout or draw(stage.azimuths)[index]
            placement = stage.place(azimuths)
            conditions = {"angles": format_angles(azimuths)} if azimuths else {}
            conditions |= (
                stage.conditions | placement.conditions | ({} if snr is None else {"snr": f"{snr:g}"})
            )
            yield SuiteScene(
                name=f"{self.name}-{number:0{len(str(total))}}",  # a hidden suite's names give nothing away
                recipe=self._recipe(library, cast, placement, snr, rng),
                conditions=conditions | {"sources": str(self.n_sources)} | cast.conditions | self.conditions,
                groups=cast.groups,
            )

    def _draw(self, count: int, rng: Random, offered: tuple[float, ...] | None) -> list[tuple[float, ...]]:
        return self.random_azimuths.draw(count, rng, offered) if self.random_azimuths else [()] * count

    def _noise(self, library: Library, snr: float, rng: Random) -> Noise:
        if not self.background:
            return Noise(snr=snr)
        path = library.file(self.background)
        start = random_start(library.seconds(path) / 2 - self.seconds, rng)  # leaves room for more channels
        return Noise(snr=snr, recording=library.asset(path), start=start)

    def _recipe(
        self, library: Library, cast: Cast, placement: Placement, snr: float | None, rng: Random
    ) -> MixRecipe:
        # A measured room's channels are known only once its responses are read.
        channels = len(placement.geometry or ()) or (2 if self.space == "head" else 1)
        require_size(self.n_sources * channels * self.seconds * self.sample_rate, "a scene's source images")
        sources = cast.sources
        if self.levels:
            sources = tuple(
                one.model_copy(update={"level": level})
                for one, level in zip(sources, self.levels, strict=True)
            )
        return MixRecipe(
            sources=sources,
            space=placement.space,
            seconds=self.seconds,
            sample_rate=self.sample_rate,
            noise=None if snr is None else self._noise(library, snr, rng),
            geometry=self.geometry or placement.geometry,
            seed=0 if snr is None else rng.getrandbits(48),
        )

    def _casts(self, library: Library, rng: Random) -> Iterator[Cast]:
        if self.files:
            return iter([listed(library, self.files, self.start, self.seconds)])
        if self.material == "music":
            return stems(library, self.n_sources, self.seconds, rng)
        return talkers(library, self.sexes or [""] * self.n_sources, self.seconds, rng)

    def _stages(self, library: Library) -> Sequence[Stage]:
        if (gains := self.gains) is not None:
            return [Stage(lambda _: Placement(Gains(gains=gains)))]
        if self.space == "gains":
            return [Stage(pan)]
        if self.space == "head":
            path = library.option("hrtf") or (library.file(self.hrtf) if self.hrtf else KEMAR)
            return [Stage(partial(head, library, path))]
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
        return room.stages(room="simulated stand-in")
