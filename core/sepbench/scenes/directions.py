"""Finding the measurement that stands for an azimuth."""

from dataclasses import dataclass

import numpy as np

from sepbench.arrays import Real
from sepbench.errors import InputError

TOLERANCE = 5.0  # degrees


@dataclass(frozen=True)
class Directions:
    """The directions that a head or a room was measured from, in degrees, positive to the right."""

    origin: str  # for messages
    azimuths: Real
    elevations: Real

    def nearest(self, azimuth: float) -> int:
        """The measurement nearest to `azimuth` at ear height. A distant one never stands in."""
        cosines = np.cos(np.radians(self.azimuths - azimuth)) * np.cos(np.radians(self.elevations))
        distances = np.degrees(np.arccos(cosines)).round(2)
        index = int(distances.argmin())
        if distances[index] > TOLERANCE:
            raise InputError(
                f"{self.origin} has no response within {TOLERANCE:g}° of azimuth {azimuth:g}°: "
                f"the nearest is at azimuth {self.azimuth(index):g}°, elevation {self.elevations[index]:.0f}°"
            )
        return index

    def at_ear_height(self) -> tuple[float, ...]:
        """The azimuths that were measured, in order."""
        level = np.flatnonzero(np.abs(self.elevations) < TOLERANCE / 2)
        return tuple(sorted({self.azimuth(int(index)) for index in level}))

    def azimuth(self, index: int) -> float:
        """From -180 to 180, to a tenth of a degree."""
        return round((float(self.azimuths[index]) + 180) % 360 - 180, 1) + 0.0
