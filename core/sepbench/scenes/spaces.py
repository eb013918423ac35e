"""Spatial models: how each source of a scene reaches the microphones."""

from abc import abstractmethod
from functools import lru_cache, partial
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from sepbench.arrays import MAX_CHANNELS, Real
from sepbench.records import Record
from sepbench.scenes.cache import CACHE
from sepbench.scenes.clips import checked_info, located, read_finite
from sepbench.scenes.directions import Directions
from sepbench.scenes.filters import at_rate, require_short
from sepbench.scenes.recipe import Asset, Locate

MAX_SOURCES = 16
PerSource = Field(min_length=1, max_length=MAX_SOURCES)
PerChannel = Field(min_length=1, max_length=MAX_CHANNELS)

Azimuth = Annotated[float, Field(ge=-360, le=360)]
Metres = Annotated[float, Field(ge=-1000, le=1000)]
Point = tuple[Metres, Metres, Metres]  # x to the right, y ahead, z up
Geometry = Annotated[tuple[Point, ...], PerChannel]
Gain = Annotated[float, Field(ge=-1e3, le=1e3)]


class Space(Record):
    kind: str

    @abstractmethod
    def responses(self, sample_rate: int, locate: Locate) -> list[Real]:
        """Each source's impulse response, float32 `(channels, taps)`."""


class Gains(Space):
    """An instantaneous mixture."""

    kind: Literal["gains"] = "gains"
    gains: Annotated[tuple[Annotated[tuple[Gain, ...], PerChannel], ...], PerSource]  # [source][channel]

    def responses(self, sample_rate: int, locate: Locate) -> list[Real]:
        return [np.array(gains, np.float32)[:, None] for gains in self.gains]


class Sofa(Space):
    """A head or a measured room, from a SOFA file."""

    kind: Literal["sofa"] = "sofa"
    file: Asset
    azimuths: Annotated[tuple[Azimuth, ...], PerSource]

    def responses(self, sample_rate: int, locate: Locate) -> list[Real]:
        from sepbench.scenes.sofa import read_response

        with located(self.file, locate) as path:
            directions = sofa_directions(path, self.file.sha256)
            return [
                CACHE.get(
                    ("sofa", path, self.file.sha256, index, sample_rate),
                    partial(read_response, path, index, sample_rate),
                )
                for index in map(directions.nearest, self.azimuths)
            ]


@lru_cache(maxsize=8)
def sofa_directions(path: Path, sha256: str) -> Directions:
    """`sha256` keeps an edited file from being answered out of the cache."""
    from sepbench.scenes.sofa import read_directions  # h5py takes longer to import than a suite to load

    return read_directions(path)


class Measured(Space):
    """One audio file for each source, holding its response at every microphone."""

    kind: Literal["measured"] = "measured"
    files: Annotated[tuple[Asset, ...], PerSource]

    def responses(self, sample_rate: int, locate: Locate) -> list[Real]:
        return [_measured_response(file, sample_rate, locate) for file in self.files]


def _measured_response(file: Asset, sample_rate: int, locate: Locate) -> Real:
    def read() -> Real:
        channels, taps, rate = checked_info(path)
        require_short(channels, taps / rate, max(rate, sample_rate), path)
        return at_rate(read_finite(path), rate, sample_rate)

    with located(file, locate) as path:
        return CACHE.get(("measured", path, file.sha256, sample_rate), read)
