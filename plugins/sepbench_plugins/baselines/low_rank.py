"""The model behind ILRMA and FastMNMF2, and its maximum likelihood fit.

The outputs of a demixer are independent Gaussians. Output `m` has the variance `Σₙ spatial[n, m] · λₙ`, where
source `n`'s variance `λₙ` is a product of non-negative factors. ILRMA holds `spatial` at the identity.
"""

from typing import NamedTuple

import numpy as np

from sepbench.arrays import Complex, Real
from sepbench.dsp.covariances import outer_products, output_powers, weighted_covariances
from sepbench.dsp.projection import channel_demixer, iterative_projection
from sepbench.dsp.rescaling import demixed_images
from sepbench_plugins.baselines.analysis import Analysis
from sepbench_plugins.baselines.auxiva import fit_auxiva
from sepbench_plugins.baselines.low_rank_kernels import likelihood_slopes, write_precisions

_FLOOR = np.float32(1e-9)  # of every factor; whitening keeps them near 1
_SILENCE = 1e-8  # a frame's power, relative to the mean
_WARM_UPDATES = 10
_TINY = np.float32(1e-30)


class LowRankModel(NamedTuple):
    demixer: Complex  # (bins, channels, channels), for whitened spectra
    spatial: Real  # (sources, channels)
    bases: Real  # (sources, components, bins)
    activations: Real  # (frames, sources, components)

    def source_variances(self) -> Real:
        """`(sources, bins, frames)`"""
        return self.bases.mT @ np.ascontiguousarray(self.activations.transpose(1, 2, 0))

    def log_likelihood(self, products: Real) -> float:
        """The mean over points, less a constant. It compares fits to the same `outer_products`."""
        variances = np.tensordot(self.spatial.T, self.source_variances(), 1)
        powers = output_powers(products, self.demixer).transpose(1, 2, 0)
        misfit = (powers / variances + np.log(variances)).sum(axis=0).mean(dtype=np.float64)
        volume = np.log(np.abs(np.linalg.det(self.demixer.astype(np.complex128))) + _TINY).mean()
        return float(2 * volume - misfit)

    def images(self, whitened: Complex, reference: Complex) -> Complex:
        """Wiener estimates `(sources, bins, frames)` that add up to one channel, `reference`."""
        variances = self.source_variances()
        outputs = demixed_images(self.demixer, whitened, reference)
        for output, weights in zip(outputs, self.spatial.T, strict=True):
            output *= 1 / np.tensordot(weights, variances, 1)
        images: Complex = np.tensordot(self.spatial, outputs.view(np.float32), 1).view(np.complex64)
        images *= variances
        return images


def fit_from_scratch(
    analysis: Analysis,
    spatial: Real,
    n_components: int,
    n_iter: int,
    rng: np.random.Generator,
    *,
    learn_spatial: bool,
) -> LowRankModel:
    """A fit that a few AuxIVA updates start off: random factors alone often leave bins out of order."""
    whitened, whitening, _, votes = analysis
    products = outer_products(whitened)
    demixer = fit_auxiva(products, channel_demixer(whitening, len(whitened)), _WARM_UPDATES, "gauss", votes)
    start = random_model(demixer, spatial, len(products), n_components, rng)
    return fit_low_rank(products, start, n_iter, learn_spatial=learn_spatial, votes=votes)


def random_model(
    demixer: Complex, spatial: Real, n_frames: int, n_components: int, rng: np.random.Generator
) -> LowRankModel:
    """A start for `fit_low_rank`: the given demixer and spatial weights, with random factors."""
    demixer = demixer / np.linalg.norm(demixer, axis=(1, 2), keepdims=True)  # every bin starts at one level
    n_sources, n_bins = len(spatial), len(demixer)
    bases = rng.uniform(0.1, 1, (n_sources, n_components, n_bins))
    activations = rng.uniform(0.1, 1, (n_frames, n_sources, n_components))
    return LowRankModel(demixer, *(each.astype(np.float32) for each in (spatial, bases, activations)))


def fit_low_rank(
    products: Real, start: LowRankModel, n_iter: int, *, learn_spatial: bool, votes: Real | None = None
) -> LowRankModel:
    """`start` after `n_iter` updates on the `outer_products` of whitened spectra.

    `votes`, as from `bin_votes`, weigh the bins in the likelihood.
    """
    votes = np.ones(len(start.demixer), np.float32) if votes is None else votes
    # On a silent frame the likelihood has no maximum, and the search for one ruins the other factors.
    levels = np.einsum("tiif->t", products)
    sounding = levels >= _SILENCE * levels.mean()
    if sounding.all():
        return _fit(products, start, n_iter, learn_spatial, votes)
    shortened = start._replace(activations=start.activations[sounding])
    model = _fit(products[sounding], shortened, n_iter, learn_spatial, votes)
    activations = np.full_like(start.activations, _FLOOR)
    activations[sounding] = model.activations
    return model._replace(activations=activations)


def _fit(products: Real, model: LowRankModel, n_iter: int, learn_spatial: bool, votes: Real) -> LowRankModel:
    buffer = np.empty((len(products), *products.shape[2:]), np.float32)
    for _ in range(n_iter):
        demixer, spatial, bases, activations = _normalised(model)
        powers = output_powers(products, demixer, out=buffer)
        spatial_slopes, *slopes = likelihood_slopes(powers, votes, spatial, bases, activations, learn_spatial)
        bases, activations = map(_step, (bases, activations), slopes)
        if learn_spatial:
            spatial = _step(spatial, spatial_slopes)
        write_precisions(spatial, bases, activations, buffer)
        demixer = iterative_projection(demixer, weighted_covariances(products, buffer))
        model = LowRankModel(demixer, spatial, bases, activations)
    return model


def _normalised(model: LowRankModel) -> LowRankModel:
    """The same model, with the scales that it leaves free moved into the activations, lest they drift."""
    demixer, spatial, bases, activations = model
    rows = demixer.transpose(1, 2, 0)
    row_powers = (rows * rows.conj()).sum(axis=1).real + _TINY
    bin_levels = row_powers.sum(axis=0)
    output_levels = row_powers @ (1 / bin_levels) / len(bin_levels)
    demixer = (rows * (1 / np.sqrt(output_levels[:, None, None] * bin_levels))).transpose(2, 0, 1)
    spatial, bases = spatial / output_levels, bases / bin_levels
    source_levels, basis_levels = spatial.sum(axis=1, keepdims=True), bases.sum(axis=2) / len(bin_levels)
    return LowRankModel(
        demixer,
        spatial / source_levels,
        bases / basis_levels[..., None],
        activations * (source_levels * basis_levels),
    )


def _step(factor: Real, slopes: Real) -> Real:
    """The multiplicative update of Itakura-Saito NMF. All factors take it at once, from one pass."""
    ratio: Real = np.abs(slopes[0]) / (slopes[1] + _TINY)  # rounding can turn a subnormal power negative
    return np.maximum(factor * np.sqrt(ratio), _FLOOR)
