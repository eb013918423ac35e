"""Infomax (Bell and Sejnowski, 1995), also extended (Lee et al., 1999): section 2.2 of Huang (2012)."""

from typing import Annotated

import numpy as np

from sepbench.arrays import Real
from sepbench.plugin import Iterations, Param, separator
from sepbench_plugins.ica.instantaneous import images_of, standardise

_MAX_SAMPLES = 1 << 17  # more would refine the matrix only beyond 50 dB
_TOLERANCE = 1e-4
_LONGEST_MOVE = 0.3


@separator(min_channels=2, determined=True, normalise=True)
def infomax(
    mixture: Real,
    n_sources: int,
    rng: np.random.Generator,
    extended: Annotated[bool, Param("also separate sub-Gaussian sources, such as tones")] = True,
    n_iter: Iterations = 200,
) -> Real:
    """Infomax by the natural gradient, for instantaneous mixtures.

    The outputs' mutual information (eq 2-1) falls as the joint entropy (eq 2-3) of their squashed values
    rises, along `ΔW = (I - E[φ(y) yᵀ]) W`. The logistic function gives `φ(y) = tanh(y/2)`; the extended form
    has `φ(y) = y ± tanh(y)`, with the sign of each output's kurtosis.
    """
    whitened, whitener = standardise(mixture, n_sources)
    present = whitener.any(axis=1)  # the gain of a component that is missing would grow for ever
    samples = whitened[present]
    if samples.shape[1] > _MAX_SAMPLES:
        samples = samples.take(np.sort(rng.integers(samples.shape[1], size=_MAX_SAMPLES)), axis=1)
    demixer = np.zeros_like(whitener)
    demixer[present] = _ascend(samples, extended, n_iter, rng) @ whitener[present]
    return images_of(demixer, mixture)


def _ascend(samples: Real, extended: bool, n_iter: int, rng: np.random.Generator) -> Real:
    n_components = len(samples)
    demixer = np.linalg.qr(rng.standard_normal((n_components, n_components)))[0]
    step, previous = 0.5, np.zeros_like(demixer)
    for _ in range(n_iter):
        gradient = np.eye(n_components) - _score_products(demixer.astype(np.float32) @ samples, extended)
        size = np.linalg.norm(gradient)
        if size < _TOLERANCE:
            break
        # The last step showed the curvature along it (Barzilai and Borwein, 1988).
        change = previous - gradient
        if previous.any():
            curvature = np.vdot(previous, change)
            step *= curvature / np.vdot(change, change) if curvature > 0 else 2
        step = min(step, _LONGEST_MOVE / size)
        demixer += step * gradient @ demixer
        previous = gradient
    return demixer


def _score_products(outputs: Real, extended: bool) -> Real:
    """`E[φ(y) yᵀ]` for `(components, samples)`."""

    def mean_products(values: Real) -> Real:
        products: Real = np.vecdot(values[:, None], outputs) / outputs.shape[1]
        return products

    if not extended:
        return mean_products(np.tanh(outputs / 2))
    squashed = np.tanh(outputs)
    linear, nonlinear = mean_products(outputs), mean_products(squashed)
    slopes = 1 - np.vecdot(squashed, squashed) / outputs.shape[1]
    signs = np.where(slopes * linear.diagonal() >= nonlinear.diagonal(), 1, -1)
    return linear + signs[:, None] * nonlinear
