"""The numerical core: BSS Eval's split of each estimate into target, interference and artefacts.

Vincent, Gribonval and Févotte (2006) define the parts as orthogonal projections, so their energies follow
from the normal equations, and no signal is filtered. Arrays are `(sources, channels, samples)`.
"""

from dataclasses import dataclass

import numpy as np

from sepbench.arrays import Real
from sepbench.errors import InputError
from sepbench.metrics.correlation import correlate, inner_products
from sepbench.metrics.toeplitz import fit

MAX_UNKNOWNS = 32_768  # sources times channels times taps
_EPSILON = float(np.finfo(np.float64).eps)


def decibels(signal: Real, noise: Real) -> Real:
    """The ratio of two energies: infinite for no noise, NaN if there is no signal either."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return 10 * np.log10(signal / noise)


@dataclass(frozen=True)
class Decomposition:
    """Energies, summed over channels. Each broadcasts to `(references, estimates)`, as the ratios do."""

    reference: Real
    target: Real  # the estimate's projection on one reference's delayed copies
    interference: Real  # what the other references add to that projection
    artefacts: Real  # what no reference explains
    error: Real  # the estimate minus the reference
    spatial: Real  # the target minus the reference
    lost_dimensions: float = 0.0  # how many delayed copies rounding cannot tell from the rest
    own_filters: Real | None = None  # (references, estimates, channels, reference channels, taps)
    joint_filters: Real | None = None  # (estimates, channels, references * reference channels, taps)

    @property
    def sdr(self) -> Real:
        return decibels(self.target, self.interference + self.artefacts)

    @property
    def sir(self) -> Real:
        return decibels(self.target, self.interference)

    @property
    def sar(self) -> Real:
        return decibels(self.target + self.interference, self.artefacts)

    @property
    def image_sdr(self) -> Real:
        """Forgives no gain and no filter, which makes it the plain SNR."""
        return decibels(self.reference, self.error)

    @property
    def isr(self) -> Real:
        return decibels(self.reference, self.spatial)


def decompose(references: Real, estimates: Real, n_taps: int, *, with_filters: bool = False) -> Decomposition:
    """Split every estimate against every reference, forgiving a filter of `n_taps`. Input must be finite."""
    n_sources, n_channels, _ = references.shape
    n_signals = n_sources * n_channels
    if n_signals * n_taps > MAX_UNKNOWNS:
        raise InputError(
            f"{n_sources} sources of {n_channels} channels with {n_taps} taps make {n_signals * n_taps} "
            f"filter coefficients, and the limit is {MAX_UNKNOWNS}"
        )
    products = inner_products(references, estimates)
    gram = products[:n_signals, :n_signals]
    # Energies are found by subtraction. Taking out the best plain gains first keeps the subtraction
    # exact for a nearly perfect estimate, whose artefacts would drown in the rounding of its own energy.
    gains = _best_gains(gram, products[n_signals:, :n_signals])
    if n_taps > 1:
        correlations, remainder = correlate(references, estimates, gains, n_taps)
    else:  # lag 0 is known already, and to about 140 dB
        recipe = np.eye(len(products))
        recipe[n_signals:, :n_signals] = -gains
        lag_zero = recipe @ products @ recipe.T
        correlations, remainder = lag_zero[:, :n_signals, None], lag_zero.diagonal()[n_signals:]
    auto, cross = correlations[:n_signals], correlations[n_signals:]

    def energy_with(weights: Real) -> Real:
        """The energy of `remainders + weights @ references`."""
        return np.asarray(remainder + np.vecdot(weights, weights @ gram + 2 * cross[..., 0]))

    def by_estimate(energies: Real) -> Real:
        return np.asarray(energies.reshape(-1, n_channels).sum(axis=1))

    joint = fit(auto, cross, with_filters=with_filters)
    distortion, error = np.empty((2, n_sources, len(estimates)))
    own_fits = []
    for source in range(n_sources):
        own = slice(source * n_channels, (source + 1) * n_channels)
        others, difference = gains.copy(), gains.copy()
        others[:, own] = 0
        difference[:, own] -= np.tile(np.eye(n_channels), (len(estimates), 1))
        own_cross = cross[:, own] + np.tensordot(others, auto[:, own], 1)
        own_fits.append(
            joint if n_sources == 1 else fit(auto[own, own], own_cross, with_filters=with_filters)
        )
        distortion[source] = by_estimate(energy_with(others) - own_fits[-1].explained)
        error[source] = by_estimate(energy_with(difference))

    total = by_estimate(products.diagonal()[n_signals:])
    artefacts = by_estimate(remainder - joint.explained)
    floor = _EPSILON**2 * total  # rounding can leave a vanishing energy negative
    own_filters = joint_filters = None
    if joint.filters is not None:
        direct = gains[..., None] * (np.arange(n_taps) == 0)
        joint_filters = (joint.filters + direct).reshape(len(estimates), n_channels, n_signals, n_taps)
        own_filters = np.array([own_fit.filters for own_fit in own_fits]) + np.split(
            direct, n_sources, axis=1
        )
        own_filters = own_filters.reshape(n_sources, len(estimates), n_channels, n_channels, n_taps)
    return Decomposition(
        reference=by_estimate(gram.diagonal())[:, None],
        target=np.maximum(total - distortion, floor),
        interference=np.maximum(distortion - artefacts, floor) * (n_sources > 1),
        artefacts=np.maximum(artefacts, floor),
        error=np.maximum(error, floor),
        spatial=np.maximum(error - distortion, floor),
        lost_dimensions=joint.lost_dimensions,
        own_filters=own_filters,
        joint_filters=joint_filters,
    )


def _best_gains(gram: Real, cross: Real) -> Real:
    """Least-squares gains `(estimate signals, reference signals)`, kept small where references are alike."""
    norms = np.sqrt(gram.diagonal())
    norms[norms == 0] = 1
    inverse = np.linalg.pinv(gram / np.outer(norms, norms), rcond=1e-6, hermitian=True)
    return (cross / norms) @ inverse / norms
