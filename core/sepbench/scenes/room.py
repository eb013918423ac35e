"""Shoebox rooms, simulated by pyroomacoustics' image-source method."""

import math
from functools import partial
from itertools import combinations
from threading import Lock
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from sepbench.arrays import Real
from sepbench.scenes.cache import CACHE
from sepbench.scenes.filters import require_short
from sepbench.scenes.recipe import Locate
from sepbench.scenes.spaces import Geometry, PerSource, Point, Space

SPEED_OF_SOUND = 343.0
MAX_ORDER = 150
MAX_PATHS = 100_000_000  # image sources times microphones, over all sources
_CLEARANCE = 0.01  # metres between a source and a microphone
_SIMULATING = Lock()  # pyroomacoustics' settings are global, and one long room takes much memory

Side = Annotated[float, Field(ge=1, le=100)]
Size = tuple[Side, Side, Side]
Rt60 = Annotated[float, Field(ge=0, le=3)]


class Room(Space):
    """Positions are metres from a corner. An `rt60` of 0 is the free field."""

    kind: Literal["room"] = "room"
    size: Size
    rt60: Rt60
    microphones: Geometry
    positions: Annotated[tuple[Point, ...], PerSource]

    @property
    def absorption(self) -> float:
        """The share of energy that a wall absorbs, by Sabine's formula."""
        surface = 2 * sum(a * b for a, b in combinations(self.size, 2))
        sabine = 24 * math.log(10) / SPEED_OF_SOUND * math.prod(self.size) / surface
        return sabine / self.rt60 if self.rt60 else 1.0

    @property
    def order(self) -> int:
        """Enough reflections to hold every path that arrives within `rt60`."""
        reach = min(a * b / math.hypot(a, b) for a, b in combinations(self.size, 2))
        return max(0, math.ceil(SPEED_OF_SOUND * self.rt60 / reach - 1))

    @model_validator(mode="after")
    def _require_feasible(self) -> Self:
        room = " x ".join(f"{side:g}" for side in self.size) + " m room"
        for what, points in (("microphone", self.microphones), ("source", self.positions)):
            for point in points:
                if not all(0 < value < side for value, side in zip(point, self.size, strict=True)):
                    raise ValueError(f"the {what} at {point} is outside the {room}")
        for position in self.positions:
            if min(math.dist(position, microphone) for microphone in self.microphones) < _CLEARANCE:
                raise ValueError(f"the source at {position} is on a microphone")
        if self.absorption > 1:
            shortest = math.ceil(1000 * self.rt60 * self.absorption) / 1000
            raise ValueError(f"rt60 must be 0 or at least {shortest} s in a {room}, got {self.rt60:g}")
        paths = 4 / 3 * self.order**3 * len(self.microphones) * len(self.positions)
        if self.order > MAX_ORDER or paths > MAX_PATHS:
            raise ValueError(
                f"an rt60 of {self.rt60:g} s in a {room} needs {self.order} reflections "
                f"and {paths:,.0f} paths; the limits are {MAX_ORDER} and {MAX_PATHS:,}"
            )
        return self

    def responses(self, sample_rate: int, locate: Locate) -> list[Real]:
        longest_echo = (self.order + 2) * max(self.size) / SPEED_OF_SOUND
        require_short(len(self.microphones), longest_echo, sample_rate, "the room's echo")
        room = ("room", self.size, self.rt60, self.microphones, sample_rate)
        return [CACHE.get((room, at), partial(self._simulate, at, sample_rate)) for at in self.positions]

    def _simulate(self, position: Point, sample_rate: int) -> Real:
        import pyroomacoustics as pra

        with _SIMULATING:
            pra.constants.set("num_threads", 1)  # the sums' order, and so their rounding, follows the count
            room = pra.ShoeBox(
                self.size, sample_rate, max_order=self.order, materials=pra.Material(self.absorption)
            )
            room.add_source(position)
            room.add_microphone_array(np.transpose(self.microphones))
            room.compute_rir()
        channels = [responses[0] for responses in room.rir]
        taps = max(map(len, channels))
        return np.array([np.pad(channel, (0, taps - len(channel))) for channel in channels], np.float32)
