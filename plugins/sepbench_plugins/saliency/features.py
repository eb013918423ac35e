"""What `ksvd` sees of a clip: two views of its Mel bands, neither of which changes with its level."""

from typing import NamedTuple, Self

import numpy as np

from sepbench.arrays import Real
from sepbench.saliency.frames import smooth, unit_peak
from sepbench.saliency.ksvd import unit_rows
from sepbench.saliency.mel import CENTRES, N_BANDS, band_means, spectrogram

_TIME_SCALES = (3, 7, 15, 31)  # frames: from 50 ms to half a second
_TONE_GROUP = 3  # bands
_TONE_WEIGHT, _MOTION_WEIGHT = 1.75, 2.0
_STEADYING = 7  # frames: enough to average away most of a noise's own ripple
_DYNAMIC_RANGE = 1e-7
_TINY = np.float32(1e-30)


class Bands(NamedTuple):
    """A clip's `(frames, 24)` Mel bands, of which only the lowest `n_filled` are filled."""

    power: Real
    tonality: Real  # near 1 where a band's power lies in a few bins
    n_filled: int

    @classmethod
    def of(cls, clip: Real, n_filled: int = N_BANDS) -> Self:
        magnitudes = spectrogram(unit_peak(clip))
        power = band_means(magnitudes**2)
        power[:, n_filled:] = 0
        return cls(power, 1 - np.minimum(band_means(magnitudes) ** 2 / (power + _TINY), 1), n_filled)

    def structure(self) -> Real:
        """`(frames, 24)`: in dB, what the spectrum holds beyond a power law. Coloured noise has none."""
        steady = smooth(self.power[:, : self.n_filled], _STEADYING)
        relative = steady / (steady.mean(axis=1, keepdims=True) + _TINY)
        level = 10 * np.log10(1 + relative / _DYNAMIC_RANGE)
        trends = np.linalg.qr(np.vander(np.log(CENTRES[: self.n_filled]), 2))[0].astype(np.float32)
        return np.pad(level - level @ trends @ trends.T, ((0, 0), (0, N_BANDS - self.n_filled)))

    def timbre(self) -> Real:
        """Unit rows `(frames, 24 + 8 + 8)`: the spectrum's shape, where it is tonal, and how it moves."""
        shape = unit_rows(self.power**0.3)
        groups = smooth(self.tonality * shape, 3).reshape(len(shape), -1, _TONE_GROUP)
        tones = np.sqrt(np.einsum("fgb,fgb->fg", groups, groups))
        return unit_rows(np.hstack([shape, _TONE_WEIGHT * tones, _MOTION_WEIGHT * _motion(self.power**0.25)]))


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
