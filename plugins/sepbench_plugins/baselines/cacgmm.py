"""The complex angular central Gaussian mixture model (Ito, Araki and Nakatani, 2016)."""

import numpy as np

from sepbench.arrays import Real
from sepbench.dsp.covariances import outer_products, power_forms, quadratic_forms, weighted_covariances
from sepbench.dsp.hermitian import invert
from sepbench.dsp.permutation import align_by_correlation, reorder
from sepbench.dsp.stft import FrameLength, Hop
from sepbench.plugin import Iterations, separator
from sepbench_plugins.baselines.analysis import analyse
from sepbench_plugins.baselines.settings import MAX_CHANNELS, choose_stft

_TINY = 1e-20
_LEAST_LOG_ODDS = -30  # keeps posteriors, and products with them, clear of slow subnormal numbers


@separator(min_channels=2, max_channels=MAX_CHANNELS, normalise=True)
def cacgmm(
    mixture: Real,
    sample_rate: int,
    n_sources: int,
    rng: np.random.Generator,
    n_iter: Iterations = 20,
    n_fft: FrameLength = None,
    hop: Hop = None,
) -> Real:
    """Masks from clustering each bin's directions, aligned across bins by correlation."""
    stft = choose_stft(sample_rate, n_fft, hop)
    whitened, _, reference, _ = analyse(mixture, stft)
    start = _random_shapes(n_sources, len(mixture), len(reference), rng)
    masks = fit_cacgmm(outer_products(whitened), start, n_iter)
    return stft.inverse(reorder(masks, align_by_correlation(masks)) * reference, mixture.shape[1])


def fit_cacgmm(products: Real, shapes: Real, n_iter: int) -> Real:
    """Posteriors `(sources, bins, frames)` after `n_iter` EM steps from packed shape matrices."""
    # A silent point has no direction, and no say in the priors.
    sounding = (np.einsum("tiif->tf", products) > _TINY).astype(np.float32)
    priors = np.ones((len(shapes), products.shape[-1]), np.float32)
    for _ in range(n_iter):
        posteriors, distances = _expect(products, shapes, priors)
        priors = np.einsum("tnf,tf->nf", posteriors, sounding) + _TINY
        shapes = weighted_covariances(products, np.divide(posteriors, distances, out=distances))
        del posteriors, distances  # before the next pair is made
        shapes /= np.einsum("niif->nf", shapes)[:, None, None] + _TINY
    return np.ascontiguousarray(_expect(products, shapes, priors)[0].transpose(1, 2, 0))


def _expect(products: Real, shapes: Real, priors: Real) -> tuple[Real, Real]:
    """Each point's posteriors and `xᴴ B⁻¹ x`, both `(frames, sources, bins)`. The length of `x` cancels."""
    inverses, log_determinants = invert(shapes)
    distances = quadratic_forms(products, inverses)
    np.maximum(distances, _TINY, out=distances)
    odds = np.log(distances)
    odds *= -shapes.shape[1]
    odds += np.log(priors) + log_determinants
    odds -= odds.max(axis=1, keepdims=True)
    np.exp(np.maximum(odds, _LEAST_LOG_ODDS, out=odds), out=odds)
    odds /= odds.sum(axis=1, keepdims=True)
    return odds, distances


def _random_shapes(n_sources: int, n_channels: int, n_bins: int, rng: np.random.Generator) -> Real:
    """Spheres, each stretched in a random direction."""
    directions = rng.standard_normal((n_bins, n_sources, 2 * n_channels), np.float32).view(np.complex64)
    return power_forms(directions) + n_channels * np.eye(n_channels, dtype=np.float32)[..., None]
