"""The multichannel Wiener filter of the local Gaussian model (Duong, Vincent and Gribonval, 2010).

Source `n` at a point has covariance `variances[t, n, f] * covariances[n, :, :, f]`.
"""

from typing import NamedTuple

import numpy as np

from sepbench.arrays import Complex, Real
from sepbench.dsp.covariances import quadratic_forms
from sepbench.dsp.hermitian import invert_cholesky, pack_outer
from sepbench.jit import kernel
from sepbench_plugins.cnm.points import blur, unpack


class Posterior(NamedTuple):
    """With Σ the mixture's covariance at each point."""

    solved: Complex  # Σ⁻¹ x, as (frames, channels, bins)
    observed: Real  # its outer product, packed
    expected: Real  # Σ⁻¹, packed: what the model expects of `observed`


def posterior(points: Complex, covariances: Real, variances: Real, noise: Real) -> Posterior:
    """For `(frames, channels, bins)`, given also the variance of white noise in each bin."""
    n_frames, n_channels, n_bins = points.shape
    shape = (n_frames, n_channels, n_channels, n_bins)
    result = Posterior(np.empty_like(points), np.empty(shape, np.float32), np.empty(shape, np.float32))
    _solve(points, covariances, variances, noise, result.solved, result.expected)
    pack_outer(result.solved, result.observed)
    return result


def fit_variances(points: Complex, covariances: Real, variances: Real, noise: Real, n_iter: int) -> Real:
    """`variances` after EM updates for sources of rank one, each smoothed over neighbouring points."""
    for _ in range(n_iter):
        _, observed, expected = posterior(points, covariances, variances, noise)
        gain = 1 + variances * quadratic_forms(observed - expected, covariances)
        variances = blur(variances * np.maximum(gain, 0), 0.25, 0.25)
    return variances


def wiener_images(points: Complex, covariances: Real, variances: Real, noise: Real) -> Complex:
    """Each source at channel 0, as `(sources, bins, frames)`."""
    solved = posterior(points, covariances, variances, noise).solved
    rows = unpack(covariances)[:, :, 0].astype(np.complex64)
    return (rows @ solved.T).swapaxes(0, 1) * variances.transpose(1, 2, 0)


@kernel
def _solve(
    points: Complex, covariances: Real, variances: Real, noise: Real, solved: Complex, inverse: Real
) -> None:
    n_frames, size, n_bins = points.shape
    total = np.empty((size, size, n_bins), np.float32)
    factor = np.empty((size, size, n_bins), np.complex64)
    white = np.empty(n_bins, np.complex64)
    for t in range(n_frames):
        for i in range(size):
            for f in range(n_bins):
                solved[t, i, f] = 0
            for j in range(size):
                for f in range(n_bins):
                    total[i, j, f] = noise[f] if i == j else 0
                    inverse[t, i, j, f] = 0
                for n in range(len(covariances)):
                    for f in range(n_bins):
                        total[i, j, f] += variances[t, n, f] * covariances[n, i, j, f]
        invert_cholesky(total, factor)
        for k in range(size):
            for f in range(n_bins):
                white[f] = 0
            for i in range(k + 1):
                for f in range(n_bins):
                    white[f] += factor[k, i, f] * points[t, i, f]
            for i in range(k + 1):
                for f in range(n_bins):
                    solved[t, i, f] += factor[k, i, f].conjugate() * white[f]
                for j in range(k + 1):
                    for f in range(n_bins):
                        product = factor[k, i, f].conjugate() * factor[k, j, f]
                        inverse[t, i, j, f] += product.real + product.imag
