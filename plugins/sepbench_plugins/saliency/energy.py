"""The baseline that any saliency model must beat."""

import numpy as np

from sepbench.arrays import Real
from sepbench.saliency import detector
from sepbench.saliency.frames import frame_power

_SILENCE = 1e-20


@detector()
def energy(clip: Real) -> Real:
    """Each frame's level in dB, whatever the class attended to."""
    level: Real = 10 * np.log10(frame_power(clip) + _SILENCE)
    return level
