"""The model behind ILRMA and FastMNMF2, and its maximum likelihood fit.

The outputs of a demixer are independent Gaussians. Output `m` has the variance `Σₙ spatial[n, m] · λₙ`, where
source `n`'s variance `λₙ` is a product of non-negative factors. ILRMA holds `spatial` at the identity.
"""

from typing import NamedTuple

import numpy as np

from sepbench.arrays import Complex, Real
from sepbench.dsp.covariances import output_powers, weighted_covariances
from sepbench.dsp.projection import iterative_projection
from sepbench.dsp.rescaling import project_back
from sepbench.dsp.whitening import demix
from sepbench.jit import kernel

_FLOOR = np.float32(1e-6)  # of every factor; whitening keeps them near 1
_TINY = np.float32(1e-30)
_ONE = np.float32(1)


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
        outputs = project_back(demix(self.demixer, whitened), reference)
        outputs *= 1 / np.tensordot(self.spatial.T, variances, 1)
        images: Complex = np.tensordot(self.spatial, outputs.view(np.float32), 1).view(np.complex64)
        images *= variances
        return images


def random_model(
    demixer: Complex, spatial: Real, n_frames: int, n_components: int, rng: np.random.Generator
) -> LowRankModel:
    """A start for `fit_low_rank`: the given demixer and spatial weights, with random factors."""
    demixer = demixer / np.linalg.norm(demixer, axis=(1, 2), keepdims=True)  # every bin starts at one level
    n_sources, n_bins = len(spatial), len(demixer)
    bases = rng.uniform(0.1, 1, (n_sources, n_components, n_bins))
    activations = rng.uniform(0.1, 1, (n_frames, n_sources, n_components))
    return LowRankModel(demixer, *(each.astype(np.float32) for each in (spatial, bases, activations)))


def fit_low_rank(products: Real, start: LowRankModel, n_iter: int, *, learn_spatial: bool) -> LowRankModel:
    """`start` after `n_iter` updates on the `outer_products` of whitened spectra."""
    model = start
    buffer = np.empty((len(products), *products.shape[2:]), np.float32)
    for _ in range(n_iter):
        demixer, spatial, bases, activations = _normalised(model)
        powers = output_powers(products, demixer, out=buffer)
        basis_slopes, spatial_slopes = _update_activations(powers, spatial, bases, activations, learn_spatial)
        bases = _step(bases, basis_slopes)
        if learn_spatial:
            spatial = _step(spatial, spatial_slopes)
        _precisions(spatial, bases, activations, buffer)
        demixer = iterative_projection(demixer, weighted_covariances(products, buffer))
        model = LowRankModel(demixer, spatial, bases, activations)
    return model


def _normalised(model: LowRankModel) -> LowRankModel:
    """The same model in new arrays, with the scales that it leaves free moved into the activations."""
    demixer, spatial, bases, activations = model
    row_powers = (demixer.real**2 + demixer.imag**2).sum(axis=2).T + _TINY
    output_levels = row_powers.mean(axis=1)
    bin_levels = (row_powers / output_levels[:, None]).mean(axis=0)
    demixer = demixer * ((output_levels[:, None] * bin_levels) ** -0.5).T[..., None]
    spatial, bases = spatial / output_levels, bases / bin_levels
    source_levels, basis_levels = spatial.sum(axis=1, keepdims=True), bases.mean(axis=2)
    return LowRankModel(
        demixer,
        spatial / source_levels,
        bases / basis_levels[..., None],
        activations * (source_levels * basis_levels),
    )


def _step(factor: Real, slopes: Real) -> Real:
    """The multiplicative update, from the positive and negative parts of the likelihood's gradient."""
    return np.maximum(factor * np.sqrt(slopes[0] / (slopes[1] + _TINY)), _FLOOR)


@kernel
def _update_activations(
    powers: Real, spatial: Real, bases: Real, activations: Real, learn_spatial: bool
) -> tuple[Real, Real]:
    n_frames, n_channels, n_bins = powers.shape
    n_sources, n_components, _ = bases.shape
    basis_slopes = np.zeros((2, n_sources, n_components, n_bins), np.float32)
    spatial_slopes = np.zeros((2, n_sources, n_channels), np.float32)
    variances = np.empty((n_sources, n_bins), np.float32)
    by_output = np.empty((2, n_channels, n_bins), np.float32)
    by_source = np.empty((2, n_bins), np.float32)
    for t in range(n_frames):
        _frame_precisions(spatial, bases, activations[t], variances, by_output[1])
        for m in range(n_channels):
            for f in range(n_bins):
                by_output[0, m, f] = powers[t, m, f] * by_output[1, m, f] * by_output[1, m, f]
        for n in range(n_sources):
            for part in range(2):
                _combine(spatial[n], by_output[part], by_source[part])
                if learn_spatial:
                    for m in range(n_channels):
                        total = np.float32(0)
                        for f in range(n_bins):
                            total += variances[n, f] * by_output[part, m, f]
                        spatial_slopes[part, n, m] += total
            for k in range(n_components):
                activation = activations[t, n, k]
                up, down = np.float32(0), _TINY
                for f in range(n_bins):
                    up += bases[n, k, f] * by_source[0, f]
                    down += bases[n, k, f] * by_source[1, f]
                    basis_slopes[0, n, k, f] += activation * by_source[0, f]
                    basis_slopes[1, n, k, f] += activation * by_source[1, f]
                activations[t, n, k] = max(activation * np.sqrt(up / down), _FLOOR)
    return basis_slopes, spatial_slopes


@kernel
def _precisions(spatial: Real, bases: Real, activations: Real, precisions: Real) -> None:
    variances = np.empty((len(bases), bases.shape[2]), np.float32)
    for t in range(len(activations)):
        _frame_precisions(spatial, bases, activations[t], variances, precisions[t])


@kernel
def _frame_precisions(
    spatial: Real, bases: Real, activations: Real, variances: Real, precisions: Real
) -> None:
    for n in range(len(bases)):
        _combine(activations[n], bases[n], variances[n])
    for m in range(len(precisions)):
        _combine(spatial[:, m].copy(), variances, precisions[m])
        for f in range(precisions.shape[1]):
            precisions[m, f] = _ONE / precisions[m, f]


@kernel
def _combine(weights: Real, rows: Real, total: Real) -> None:
    """`total = weights @ rows`."""
    for f in range(len(total)):
        total[f] = 0
    for i in range(len(weights)):
        weight = weights[i]
        if weight != 0:
            for f in range(len(total)):
                total[f] += weight * rows[i, f]
