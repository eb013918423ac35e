"""Ushijima's weights Θ: how much each point counts towards its frame's norm (eqs 12 to 16)."""

import numpy as np

from sepbench.arrays import Boolean, Complex, Real
from sepbench.dsp.delays import find_delays, longest_delay

_EPSILON = 1e-3  # eq 14: the weight of a point from another direction
_TINY = np.finfo(np.float32).tiny


def frequency_weights(spectra: Complex, delta: float, exponent: float) -> Real:
    """Eq 12 on the mixture, as `(1, bins, 1)`. An `exponent` of -1 favours dense bins over sparse ones."""
    return _cut_and_normalise(_peakiness(spectra, (0, 2), exponent), delta)


def time_weights(spectra: Complex, delta: float) -> Real:
    """Eq 13 on the mixture, as `(1, 1, frames)`."""
    return _cut_and_normalise(_peakiness(spectra, (0, 1), 1), delta)


def direction_weights(near: Boolean) -> Real:
    """Eqs 14 and 15 for the points that are `near` each source, scaled to a mean of 1 like the others."""
    weights = np.where(near, np.float32(1), np.float32(_EPSILON))
    weights /= weights.mean(axis=(1, 2), keepdims=True)
    return weights


def points_near_sources(
    spectra: Complex, frequencies: Real, n_sources: int, geometry: Real | None, tolerance: float
) -> Boolean:
    """Which points of `(channels, bins, frames)` arrive from each source: `(sources, bins, frames)`.

    Directions are compared as delays between channels, which need no geometry and hold above the aliasing
    frequency. A point belongs to its nearest source, if within `tolerance` of that source's gap to the next.
    """
    delays = find_delays(spectra, frequencies, n_sources, longest_delay(geometry))[:, 1:]
    turns = np.angle(spectra[:1] * spectra[1:].conj()) / np.float32(2 * np.pi)
    misfits = np.empty((n_sources, *spectra.shape[1:]), np.float32)
    for misfit, source in zip(misfits, delays, strict=True):
        errors = turns - np.outer(source, frequencies).astype(np.float32)[..., None]
        misfit[:] = np.linalg.norm(errors - np.rint(errors), axis=0)
    gaps = np.linalg.norm(delays[:, None] - delays, axis=2)
    np.fill_diagonal(gaps, gaps.max())
    limits = tolerance * np.outer(gaps.min(axis=1), frequencies)
    near: Boolean = (misfits <= limits[..., None]) & (misfits == misfits.min(axis=0))
    return near


def _peakiness(spectra: Complex, axes: tuple[int, int], exponent: float) -> Real:
    """The ℓ2 norm over the ℓ1 norm, raised to `exponent`: zero where there is no sound."""
    magnitudes = np.abs(spectra)
    l1 = magnitudes.sum(axes, keepdims=True)
    l2 = np.sqrt(np.square(magnitudes / np.maximum(l1, _TINY)).sum(axes, keepdims=True))
    ratios: Real = np.power(l2, exponent, out=np.zeros_like(l2), where=l2 > 0)
    return ratios


def _cut_and_normalise(scores: Real, delta: float) -> Real:
    """Υ: the excess over the `delta` quantile, with a mean of 1. Equal scores give equal weights."""
    least = np.quantile(scores, delta, method="lower") if delta else 0
    excess: Real = np.maximum(scores - least, 0)
    return excess / excess.mean() if excess.any() else np.ones_like(scores)
