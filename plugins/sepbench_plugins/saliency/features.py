"""Two views of a Mel power spectrogram `(frames, bands)`, neither of which changes with its level."""

import numpy as np

from sepbench.arrays import Real
from sepbench.saliency.frames import smooth
from sepbench.saliency.ksvd import unit_rows
from sepbench.saliency.mel import CENTRES

_TIME_SCALES = (3, 7, 15, 31)  # frames: from 50 ms to half a second
_MOTION_WEIGHT = 1.75
_STEADYING = 7  # frames: enough to average away most of a noise's own ripple
_DYNAMIC_RANGE = 1e-7
_TINY = np.float32(1e-30)


def structure(power: Real, n_bands: int) -> Real:
    """`(frames, bands)`: in dB, what the lowest `n_bands` hold beyond a power law. Coloured noise has none."""
    steady = smooth(power[:, :n_bands], _STEADYING)
    relative = steady / (steady.mean(axis=1, keepdims=True) + _TINY)
    level = 10 * np.log10(1 + relative / _DYNAMIC_RANGE)
    trends = np.linalg.qr(np.vander(np.log(CENTRES[:n_bands]), 2))[0].astype(np.float32)
    return np.pad(level - level @ trends @ trends.T, ((0, 0), (0, power.shape[1] - n_bands)))


def timbre(power: Real) -> Real:
    """Unit rows `(frames, bands + 8)`: the spectrum's shape, then how it moves."""
    shape = unit_rows(power**0.3)
    return unit_rows(np.hstack([shape, _MOTION_WEIGHT * _motion(power**0.25)]))


def _motion(loudness: Real) -> Real:
    """At each time scale, how far the level swings and how far the shape does."""
    swings, finer = [], loudness
    for width in _TIME_SCALES:
        coarser = smooth(loudness, width)
        change = finer - coarser
        in_level = np.einsum("fb,fb->f", change, unit_rows(coarser)) ** 2
        swings += [in_level, np.maximum(np.einsum("fb,fb->f", change, change) - in_level, 0)]
        finer = coarser
    total = np.einsum("fb,fb->f", loudness, loudness)
    means = smooth(np.stack([*swings, total], axis=1), _TIME_SCALES[-1])
    motion: Real = (means[:, :-1] / (means[:, -1:] + _TINY)) ** 0.25
    return motion
