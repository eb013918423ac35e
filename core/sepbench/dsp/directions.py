"""The lines along which sparse points gather: the columns of a real mixing matrix."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from sepbench.arrays import Integer, Real

Array = TypeVar("Array", bound=NDArray[Any])

_MASKING_SHARE = 0.1  # a peak masks about three times as widely as it gathers
_GRID = np.linspace(0, 1, 128)  # radians
_GRID_SPAN = 6  # mean deviations
_GRID_RHO = 450
_MAX_CANDIDATES = 512
_LINE_RHO = 1000.0
_RESTARTS = 4
_STEPS = 10


def spread_frames(values: Array, limit: int) -> Array:
    """A view of at most `limit` evenly spaced entries of the last axis: enough for an estimate."""
    return values[..., :: -(-values.shape[-1] // limit)]  # type: ignore[return-value]


def row_histograms(cells: Integer, weights: Real, n_cells: int) -> Real:
    """For each row of `(rows, points)`, the weight that falls in each cell: `(rows, n_cells)`."""
    flat = cells + n_cells * np.arange(len(cells))[:, None]
    totals = np.bincount(flat.ravel(), weights.ravel(), len(cells) * n_cells)
    return totals.reshape(-1, n_cells).astype(np.float32)


def unit_vectors(angles: Real) -> Real:
    """Angles `(...)` in radians as `(..., 2)`."""
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1).astype(np.float32)


def projection_peaks(lines: Real, weights: Real, n_peaks: int, rho: float) -> Integer:
    """Nonlinear projection column masking (Zhou et al. 2011): which `lines` gather the most weight.

    Each peak maximises the sum of `weights * exp(-rho sin²δ)`, where δ is a line's angle to it. The
    lines around a peak then lose their weight, so that its shoulder is not taken for the next.

    Args:
        lines: Unit vectors `(lines, channels)`.
        weights: `(problems, lines)`.

    Returns:
        Indices into `lines`, `(problems, n_peaks)`, strongest first.
    """
    distances = _distances(lines, lines)
    nearness = _nearness(distances, rho)
    peaks = np.empty((len(weights), n_peaks), np.intp)
    for peak in peaks.T:
        peak[:] = (weights @ nearness).argmax(1)
        weights = weights * -np.expm1(-rho * _MASKING_SHARE * distances[peak])
    return peaks


def peak_angles(angles: Real, weights: Real, n_peaks: int) -> Real:
    """`projection_peaks` in a plane, for each row of `(problems, points)`: ascending `(problems, n_peaks)`.

    Each row's angles are first stretched to the same spread, so that directions a fraction of a degree
    apart are resolved as well as distant ones. They must not straddle a jump of π.
    """
    total = weights.sum(1, keepdims=True) + 1e-30
    centre = np.vecdot(weights, angles)[:, None] / total
    offsets = angles - centre
    span = _GRID_SPAN * np.vecdot(weights, np.abs(offsets))[:, None] / total + 1e-6
    cells = np.rint((offsets / span + 0.5) * (len(_GRID) - 1))
    inside = np.clip(cells, 0, len(_GRID) - 1)
    density = row_histograms(inside.astype(np.intp), weights * (cells == inside), len(_GRID))
    peaks = _GRID[np.sort(projection_peaks(unit_vectors(_GRID), density, n_peaks, _GRID_RHO))]
    found: Real = (centre + (peaks - 0.5) * span).astype(np.float32)
    return found


def projection_lines(lines: Real, weights: Real, n_lines: int) -> Real:
    """The `(n_lines, channels)` around which unit vectors `(points, channels)` gather, by NPCM.

    The peaks are sought among some of the points, then climbed to their tops over all of them.
    """
    candidates = spread_frames(lines.T, _MAX_CANDIDATES).T
    peaks = projection_peaks(candidates, spread_frames(weights, _MAX_CANDIDATES)[None], n_lines, _LINE_RHO)
    found: Real = candidates[peaks[0]]
    for rho in np.geomspace(_LINE_RHO, 10 * _LINE_RHO, _STEPS, dtype=np.float32):
        found = _recentre(found, lines, weights * _nearness(_distances(found, lines), rho))
    return found


def kmeans_lines(lines: Real, weights: Real, n_lines: int, rng: np.random.Generator) -> Real:
    """As `projection_lines`, by k-means on the sine of the angle: the best of several k-means++ starts."""

    def cluster() -> Real:
        found = lines[[rng.integers(len(lines))]]
        while len(found) < n_lines:
            odds = np.float64(1e-20) + weights * _distances(found, lines).min(0)
            found = np.vstack([found, lines[rng.choice(len(lines), p=odds / odds.sum())]])
        for _ in range(_STEPS):
            distances = _distances(found, lines)
            # Dividing by the sine makes a centre a median, which points between two sources hardly move.
            pull = weights * (distances == distances.min(0)) / np.sqrt(distances + 1e-6)
            found = _recentre(found, lines, pull)
        return found

    tries = (cluster() for _ in range(_RESTARTS))
    return min(tries, key=lambda found: float(weights @ np.sqrt(_distances(found, lines).min(0))))


def _distances(some: Real, others: Real) -> Real:
    """sin² of the angles between two sets of unit vectors."""
    distances: Real = np.maximum(1 - np.square(some @ others.T), 0)
    return distances


def _nearness(distances: Real, rho: float) -> Real:
    nearness: Real = np.exp(
        -np.minimum(rho * distances, 40)
    )  # anything smaller would make slow denormal numbers
    return nearness


def _recentre(centres: Real, lines: Real, pull: Real) -> Real:
    """Each centre moved to the mean of the `lines`, turned towards it and weighted by its row of `pull`."""
    sums = (pull * (centres @ lines.T)) @ lines + 1e-12 * centres
    moved: Real = sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-30)
    return moved
