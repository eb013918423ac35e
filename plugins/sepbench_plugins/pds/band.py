"""The bins that decide when a source is active."""

from typing import NamedTuple

import numpy as np

from sepbench.arrays import Complex, Real

_LEAST_TOP = 8000  # Hz
_ENERGY_SHARE = 0.95


class Band(NamedTuple):
    spectra: Complex  # (channels, bins, frames), from 0 Hz up
    frequencies: Real


def leading_band(spectra: Complex, frequencies: Real) -> Band:
    """The bins up to 8 kHz, or as far above it as most of the energy reaches.

    Whitening makes every bin as loud as any other, so at 44.1 kHz the noise of a near-empty top
    would drown the sources in each frame's norm.
    """
    energy_below = np.cumsum(np.vecdot(spectra, spectra).real.sum(axis=0))
    top = frequencies[np.searchsorted(energy_below, _ENERGY_SHARE * energy_below[-1])]
    n_bins = max(np.count_nonzero(frequencies <= max(top, _LEAST_TOP)), 2)
    return Band(spectra[:, :n_bins], frequencies[:n_bins])
