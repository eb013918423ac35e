"""Nonlinear masking, the method that Huang (2012) proposes in sections 4.4 and 4.5."""

from typing import Annotated, Literal

import numpy as np

from sepbench.arrays import Integer, Real
from sepbench.dsp.directions import peak_angles, spread_frames
from sepbench.dsp.permutation import align_by_correlation, best_orders, reorder
from sepbench.dsp.stft import FrameLength, Hop
from sepbench.plugin import Param, separator
from sepbench_plugins.masking.masks import (
    Smooth,
    apply_masks,
    choose_stft,
    median_of_three,
    share_with_neighbours,
)

_MAX_FRAMES = 1024
_MASK_WIDTH = 0.4  # a mask falls to 1/e this far along the way to the nearest other direction
_LEAST_GAP = 0.003  # radians
_DEEPEST_CUT = 16  # a mask of exp(-16) is silent, and its powers stay clear of slow denormal numbers


@separator(min_channels=2, max_channels=2, normalise=True)
def nm(
    mixture: Real,
    sample_rate: int,
    n_sources: int,
    kappa: Annotated[float | None, Param("mask sharpness; by default set for each bin", 0, 1e12)] = None,
    order: Annotated[Literal["angle", "continuity", "both"], Param("how bins are matched")] = "both",
    alpha: Annotated[int, Param("bins that order=continuity looks back over", 1, 4096)] = 24,
    smooth: Smooth = True,
    output: Annotated[Literal["first", "sum"], Param("mask channel 0, or both ears summed")] = "first",
    n_fft: FrameLength = None,
    hop: Hop = None,
) -> Real:
    """Nonlinear masking from the level difference between two ears.

    In each bin, the sources' directions in the plane of the two magnitudes are the peaks of eq 4-10. A point
    at an angle δ from a direction is kept by `exp(-κ (1 - cos δ)²)`: eq 4-13, which as printed would keep
    the points that are furthest away. Bins are matched by angle (section 4.5), by continuity (eq 4-16, or
    eq 4-15 with `alpha=1`), or by angle corrected by correlation. `output="sum"` is eq 4-14.

    The thesis's own form is `kappa=1e6, order="angle", smooth=False, output="sum"`.
    """
    stft = choose_stft(sample_rate, n_fft, hop)
    spectra = stft.forward(mixture)
    angles = np.arctan2(np.abs(spectra[1]), np.abs(spectra[0]))
    levels = np.abs(spread_frames(spectra, _MAX_FRAMES)).sum(0)
    target = spectra.sum(0) if output == "sum" else spectra[0].copy()
    del spectra

    sample = spread_frames(angles, _MAX_FRAMES)
    directions = median_of_three(peak_angles(sample, np.sqrt(levels), n_sources).T)
    sharpness = _sharpness(directions) if kappa is None else np.full_like(directions, kappa)
    if order != "angle":
        exponents = _exponents(sample, directions, sharpness)
        if order == "continuity":
            places = _order_by_continuity(_masks(exponents) * levels, alpha)
        else:
            by_angle = np.tile(np.arange(n_sources), (len(angles), 1))
            places = align_by_correlation(1 / (1 + np.sqrt(exponents)), start=by_angle)
        directions, sharpness = reorder(directions, places), reorder(sharpness, places)

    masks = _masks(_exponents(angles, directions, sharpness))
    if smooth:
        share_with_neighbours(masks)
    return apply_masks(masks, target, stft, mixture.shape[1])


def _sharpness(directions: Real) -> Real:
    """κ for sorted `(sources, bins)`: higher where directions are closer, as section 4.4 advises."""
    gaps = np.diff(directions, axis=0, prepend=-np.pi, append=2 * np.pi)
    nearest = np.maximum(np.minimum(gaps[:-1], gaps[1:]), _LEAST_GAP)
    masks: Real = ((1 - np.cos(_MASK_WIDTH * nearest)) ** -2).astype(np.float32)
    return masks


def _exponents(angles: Real, directions: Real, sharpness: Real) -> Real:
    """`κ (1 - cos δ)²` as `4κ sin⁴(δ/2)`, which float32 can hold for small δ: `(sources, bins, frames)`."""
    exponents = angles - directions[..., None]
    exponents /= 2
    np.sin(exponents, out=exponents)
    exponents *= exponents
    exponents *= exponents
    exponents *= 4 * sharpness[..., None]
    return exponents


def _masks(exponents: Real) -> Real:
    """Eq 4-13, in place."""
    np.minimum(exponents, _DEEPEST_CUT, out=exponents)
    return np.exp(np.negative(exponents, out=exponents), out=exponents)


def _order_by_continuity(magnitudes: Real, alpha: int) -> Integer:
    """Eq 4-16. Over the orders of a bin, the least squared distance is the greatest inner product."""
    n_sources, n_bins, _ = magnitudes.shape
    order = np.tile(np.arange(n_sources), (n_bins, 1))
    below = magnitudes[:, 0].astype(np.float64)
    for k in range(1, n_bins):
        order[k] = best_orders(below @ magnitudes[:, k].T)
        below += magnitudes[order[k], k]
        if k >= alpha:
            below -= magnitudes[order[k - alpha], k - alpha]
    return order
