"""FastICA with the kurtosis contrast (Hyvärinen and Oja, 1997), from section 2.3 of Huang (2012)."""

import numpy as np

from sepbench.arrays import Real
from sepbench.plugin import Iterations, separator
from sepbench_plugins.ica.instantaneous import images_of, standardise

_TOLERANCE = 1e-10
_BLOCK_SAMPLES = 1 << 13


@separator(min_channels=2, determined=True, normalise=True)
def fastica(mixture: Real, n_sources: int, rng: np.random.Generator, n_iter: Iterations = 200) -> Real:
    """The kurtosis fixed point, for instantaneous mixtures.

    The mixture is centred and whitened (eqs 2-5 to 2-8), then rotated by eq 2-13. The thesis leaves out the
    step that keeps the rows apart; here they are made orthogonal together after each update.
    """
    whitened, whitener = standardise(mixture, n_sources)
    start = rng.standard_normal((1, n_sources, n_sources))
    return images_of(fit_rotations(whitened[:, None], start, n_iter)[0] @ whitener, mixture)


def fit_rotations(whitened: Real, start: Real, n_iter: int) -> Real:
    """Eq 2-13 for each problem of `(components, problems, samples)`: `(problems, components, components)`."""
    moments = _fourth_moments(whitened)
    rotations = _nearest_rotations(start)
    for _ in range(n_iter):
        squares = (rotations[..., None] * rotations[..., None, :]).reshape(*start.shape[:2], -1)
        cubes = np.vecdot((squares @ moments).reshape(*start.shape, -1), rotations[..., None, :])
        previous, rotations = rotations, _nearest_rotations(cubes - 3 * rotations)
        if np.abs(np.vecdot(previous, rotations)).min() > 1 - _TOLERANCE:
            break
    return rotations


def _fourth_moments(whitened: Real) -> Real:
    """`E[zᵢ zⱼ zₖ zₗ]` as `(problems, ij, kl)`. Eq 2-13 needs nothing else, so the samples are read once."""
    n_components, n_problems, n_samples = whitened.shape
    rows, columns = np.triu_indices(n_components)
    sums = np.zeros((n_problems, len(rows), len(rows)))
    for start in range(0, n_samples, _BLOCK_SAMPLES):
        block = whitened[..., start : start + _BLOCK_SAMPLES]
        products = (block[rows] * block[columns]).swapaxes(0, 1)
        sums += np.vecdot(products[:, None], products[:, :, None])
    pair = np.empty((n_components, n_components), np.intp)
    pair[rows, columns] = pair[columns, rows] = np.arange(len(rows))
    moments: Real = sums[:, pair.reshape(-1, 1), pair.ravel()] / n_samples
    return moments


def _nearest_rotations(matrices: Real) -> Real:
    left, _, right = np.linalg.svd(matrices)
    rotations: Real = left @ right
    return rotations
