"""Drawing azimuths at random."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from random import Random

from pydantic import Field

from sepbench.errors import InputError
from sepbench.records import Record
from sepbench.scenes.spaces import MAX_SOURCES, Azimuth


class RandomAzimuths(Record):
    """Fresh azimuths for each cast: multiples of `step` in `within`, at least `apart` from each other."""

    sources: int = Field(2, ge=1, le=MAX_SOURCES)
    within: tuple[Azimuth, Azimuth] = (-80, 80)
    step: float = Field(5, ge=0.1, le=360)
    apart: float = Field(20, ge=0.1, le=360)

    def draw(
        self, count: int, rng: Random, offered: Sequence[float] | None = None
    ) -> list[tuple[float, ...]]:
        """`count` placements. A measured room's `offered` azimuths, in order, replace the multiples."""
        low, high = self.within
        if offered is None:
            multiples = range(math.ceil(low / self.step), math.floor(high / self.step) + 1)
            offered = [round(multiple * self.step, 6) for multiple in multiples]
        spots = [azimuth for azimuth in offered if low <= azimuth <= high]
        # Pick freely from fewer slots, then spread the picks by enough spots to keep any two apart.
        gaps = [bisect_left(spots, spot + self.apart - 1e-6) - index for index, spot in enumerate(spots)]
        spread = max(gaps, default=1) - 1
        slots = range(len(spots) - spread * (self.sources - 1))
        if len(slots) < self.sources:
            raise InputError(
                f"{self.sources} azimuths {self.apart:g}° apart do not fit among the {len(spots)} "
                f"that there are from {low:g}° to {high:g}°"
            )
        placements = []
        for _ in range(count):
            picks = sorted(rng.sample(slots, self.sources))
            azimuths = [spots[pick + rank * spread] for rank, pick in enumerate(picks)]
            placements.append(tuple(rng.sample(azimuths, self.sources)))
        return placements
