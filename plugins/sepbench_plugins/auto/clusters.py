"""A first separation that holds up in rooms: clusters of directions, started from the sources' delays."""

from typing import NamedTuple

import numpy as np

from sepbench.arrays import Real
from sepbench.dsp.covariances import outer_products, weighted_covariances
from sepbench.dsp.delays import find_delays, steering_vectors
from sepbench.dsp.permutation import align_by_both
from sepbench.dsp.stft import Stft
from sepbench.dsp.whitening import whiten
from sepbench_plugins.baselines.cacgmm import fit_cacgmm
from sepbench_plugins.cnm.directions import Bearings
from sepbench_plugins.cnm.points import TINY, moving_mean, shares, trace
from sepbench_plugins.cnm.wiener import SpatialModel, angular_likelihoods

_LONE_STEPS = 8
_TIED_STEPS = 5
_TIED_BINS = 17
_LEAST_PRIOR = 0.01
_VARIANCE_STEPS = 3


class Clusters(NamedTuple):
    estimates: Real  # (sources, samples), masked from channel 0
    model: SpatialModel


def cluster(mixture: Real, sample_rate: int, n_sources: int, stft: Stft) -> Clusters:
    """Cluster each bin alone, align the bins, then let neighbouring bins share who is active."""
    spectra, frequencies = stft.forward(mixture), stft.frequencies(sample_rate)
    steering = steering_vectors(find_delays(spectra, frequencies, n_sources), frequencies)
    bearings = Bearings(spectra)
    masks = shares(bearings.masks(steering.mT / np.sqrt(len(mixture)), 1e-3) ** 2)
    whitened, whitening = whiten(spectra)
    products = outer_products(whitened)
    spreads = trace(products) + TINY
    lone = fit_cacgmm(products, _shapes(products, masks / spreads), _LONE_STEPS)
    masks = lone.transpose(2, 0, 1)
    order = align_by_both(lone, bearings.centres(masks**2).mT, frequencies)
    masks = np.ascontiguousarray(np.take_along_axis(masks, order.T[None], 1))
    for _ in range(_TIED_STEPS):
        shapes = _shapes(products, masks / spreads)
        likelihoods, spreads = angular_likelihoods(products, shapes, len(mixture))
        masks = shares(likelihoods * (moving_mean(masks, _TIED_BINS) + _LEAST_PRIOR))
    estimates = stft.inverse(masks.transpose(1, 2, 0) * spectra[0], mixture.shape[1])
    return Clusters(estimates, SpatialModel(stft, whitening, shapes, len(mixture), _VARIANCE_STEPS))


def _shapes(products: Real, weights: Real) -> Real:
    shapes = weighted_covariances(products, weights)
    return shapes / (trace(shapes)[:, None] + TINY)
