"""Stages: a head, a room or a panner, ready to have sources placed at azimuths."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from sepbench.audio import audio_files
from sepbench.errors import InputError
from sepbench.records import Record
from sepbench.scenes.directions import TOLERANCE, Directions
from sepbench.scenes.room import Room, Rt60, Size
from sepbench.scenes.spaces import Gains, Geometry, Measured, PerSource, Point, Sofa, sofa_directions
from sepbench.suites.library import KEMAR, Library
from sepbench.suites.table import Several

_AZIMUTH_IN_NAME = re.compile(r"az(?:imuth)?[_ ]?([mp+-]?)(\d+(?:\.\d+)?)", re.IGNORECASE)


@dataclass(frozen=True)
class Placement:
    space: Sofa | Measured | Room | Gains
    conditions: dict[str, str] = field(default_factory=dict)
    geometry: Geometry | None = None


@dataclass(frozen=True)
class Stage:
    place: Callable[[Sequence[float]], Placement]
    conditions: dict[str, str] = field(default_factory=dict)
    azimuths: tuple[float, ...] | None = None  # of a measured room, which offers no others


def format_angles(azimuths: Sequence[float]) -> str:
    return f"({','.join(f'{azimuth:g}' for azimuth in azimuths)})"


def pan(azimuths: Sequence[float]) -> Placement:
    """Constant-power panning between two channels, from left at -90° to right at 90°."""
    angles = [math.radians(azimuth + 90) / 2 for azimuth in azimuths]
    return Placement(Gains(gains=tuple((round(math.cos(a), 6), round(math.sin(a), 6)) for a in angles)))


def head(library: Library, path: Path, azimuths: Sequence[float]) -> Placement:
    file = library.asset(path)
    space = Sofa(file=file, azimuths=tuple(azimuths))
    if path == KEMAR and all(azimuth % 5 == 0 for azimuth in azimuths):
        return Placement(space)  # measured every 5°: the built-in suites need not open it
    return Placement(space, _look_up(library, sofa_directions(path, file.sha256), azimuths)[1])


def measured_rooms(library: Library, path: Path) -> list[Stage]:
    """A SOFA file, or a folder of them or of audio files with an azimuth in their names."""
    sofa_files = sorted(path.glob("[!.]*.[sS][oO][fF][aA]")) if path.is_dir() else [path]
    stages = [
        Stage(
            partial(head, library, file),
            {"room": file.stem},
            sofa_directions(file, library.asset(file).sha256).at_ear_height(),
        )
        for file in sofa_files
    ]
    files: dict[str, dict[float, Path]] = defaultdict(dict)
    for file in audio_files(path) if path.is_dir() else ():
        if match := _AZIMUTH_IN_NAME.search(file.stem):
            room = str(file.relative_to(path).parent / file.stem.replace(match[0], "").strip("_- "))
            azimuth = -float(match[2]) if match[1].lower() in ("m", "-") else float(match[2])
            if (other := files[room].setdefault(azimuth, file)) != file:
                raise InputError(f"{other} and {file} are both responses for azimuth {azimuth:g}°")
    for room, responses in files.items():
        name = path.resolve().name if room == "." else room
        directions = Directions(f"{path} (room {name})", np.array(list(responses)), np.zeros(len(responses)))
        place = partial(_measured, library, directions, list(responses.values()))
        stages.append(Stage(place, {"room": name}, directions.at_ear_height()))
    if not stages:
        raise InputError(f"{path} holds no responses: expected SOFA files, or names such as office_az-30.wav")
    return stages


def _measured(
    library: Library, directions: Directions, files: list[Path], azimuths: Sequence[float]
) -> Placement:
    indices, conditions = _look_up(library, directions, azimuths)
    channels = {files[index].name: library.info(files[index]).n_channels for index in indices}
    if len(set(channels.values())) > 1:
        raise InputError(f"the responses in {directions.origin} differ in their channels: {channels}")
    return Placement(Measured(files=tuple(library.asset(files[index]) for index in indices)), conditions)


def _look_up(
    library: Library, directions: Directions, azimuths: Sequence[float]
) -> tuple[list[int], dict[str, str]]:
    """Each azimuth's measurement, and a condition that says so where one is only nearby."""
    indices = [directions.nearest(azimuth) for azimuth in azimuths]
    if len(set(indices)) < len(set(azimuths)):
        raise InputError(
            f"{directions.origin} has one response for two of the azimuths {format_angles(azimuths)}"
        )
    found = [directions.azimuth(index) for index in indices]
    if all(abs(math.remainder(a - b, 360)) < 0.5 for a, b in zip(azimuths, found, strict=True)):
        return indices, {}
    library.notes.add(
        f"Some azimuths were not measured, and the nearest within {TOLERANCE:g}° is used: "
        "see the condition measured_at."
    )
    return indices, {"measured_at": format_angles(found)}


class RoomTable(Record):
    """A `[scenes.room]` table. Lengths are metres: x to the right, y ahead, z up."""

    size: Size = (6.0, 5.0, 3.0)
    rt60: Several[Rt60] = (0.3,)
    centre: Point | None = None  # of the array; by default a little off the room's, where echoes coincide
    array: Geometry = ((-0.025, 0.0, 0.0), (0.025, 0.0, 0.0))  # from the centre
    distance: float = Field(default=1.0, gt=0)
    positions: Annotated[tuple[Point, ...], PerSource] | None = None  # in place of azimuths and distance

    def stages(self, **conditions: str) -> list[Stage]:
        return [Stage(partial(self._place, rt60), conditions | {"rt60": f"{rt60:g}"}) for rt60 in self.rt60]

    def _place(self, rt60: float, azimuths: Sequence[float]) -> Placement:
        angles = map(math.radians, azimuths)
        offsets = [
            (self.distance * math.sin(angle), self.distance * math.cos(angle), 0.0) for angle in angles
        ]
        room = Room(
            size=self.size,
            rt60=rt60,
            microphones=self._around_centre(self.array),
            positions=self.positions or self._around_centre(offsets),
        )
        return Placement(room, geometry=self.array)

    def _around_centre(self, offsets: Sequence[Point]) -> tuple[Point, ...]:
        x, y, z = self.centre or (0.47 * self.size[0], 0.42 * self.size[1], 0.45 * self.size[2])
        return tuple((round(x + dx, 6), round(y + dy, 6), round(z + dz, 6)) for dx, dy, dz in offsets)
