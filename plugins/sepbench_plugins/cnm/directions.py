"""The complex direction of each source in each bin."""

import numpy as np

from sepbench.arrays import Complex, Real
from sepbench.dsp.covariances import outer_products, quadratic_forms, weighted_covariances
from sepbench.dsp.directions import spread_frames
from sepbench.dsp.permutation import align_by_both, reorder
from sepbench.dsp.stft import Stft
from sepbench.dsp.whitening import whiten
from sepbench_plugins.cnm.points import TINY, moving_median, principal_directions, projectors, shares, trace
from sepbench_plugins.cnm.wiener import SpatialModel

_MAX_FRAMES = 768
_CANDIDATES = 32
_MASKING_SHARE = 0.01  # a peak masks ten times as widely as it gathers
_MEDIAN_BINS = 9
_BLUR = 1e-4  # the share of a source that strays from its direction


class Bearings:
    """The direction in which each point of `(channels, bins, frames)` lies, whatever its scale and phase."""

    def __init__(self, spectra: Complex) -> None:
        self.products = outer_products(spectra)
        self.power = trace(self.products)
        self.products /= self.power[:, None] + TINY
        self.weights = self.power**0.25

    def distances(self, packed: Real) -> Real:
        """sin²δ from each point to each projector, which needs no phase to be unwrapped."""
        return np.maximum(1 - quadratic_forms(self.products, packed), 0)

    def masks(self, directions: Complex, floor: float = 1e-4) -> Real:
        return shares(1 / (self.distances(projectors(directions)) + floor))

    def centres(self, memberships: Real) -> Complex:
        """The direction around which each source's points lie."""
        return principal_directions(weighted_covariances(self.products, memberships * self.weights))

    def peaks(self, n_peaks: int, rho: float) -> Real:
        """The projectors that gather the most weight, each masking its surroundings from the next."""
        ranks = np.linspace(0, 0.6 * (len(self.power) - 1), _CANDIDATES).astype(np.intp)
        loudest = np.argsort(-self.power, axis=0)[ranks]
        candidates = np.take_along_axis(self.products, loudest[:, None], 0)
        nearness = np.exp(-np.minimum(rho * self.distances(candidates), 30))
        weights, peaks = self.weights, []
        for _ in range(n_peaks):
            best = np.einsum("tkf,tf->kf", nearness, weights[:, 0]).argmax(0)
            peaks.append(np.take_along_axis(candidates, best[None, None, None], 0))
            weights = weights * -np.expm1(-rho * _MASKING_SHARE * self.distances(peaks[-1]))
        return np.concatenate(peaks)

    def sharpen(self, packed: Real, widths: tuple[float, ...]) -> Complex:
        """Move each projector to the middle of the points within each width of it in turn."""
        for width in widths:
            nearness = (self.distances(packed) + width) ** -2
            directions = self.centres(nearness * shares(nearness))
            packed = projectors(directions)
        return directions


def find_directions(spectra: Complex, frequencies: Real, n_sources: int, rho: float) -> Complex:
    """Unit vectors `(bins, sources, channels)`, with each source in the same place in every bin."""
    bearings = Bearings(spread_frames(spectra, _MAX_FRAMES))
    directions = bearings.sharpen(bearings.peaks(n_sources, rho), (1e-2, 1e-3, 1e-4))
    order = align_by_both(bearings.masks(directions, 1e-3).transpose(1, 2, 0), directions.mT, frequencies)
    aligned = projectors(reorder(directions.swapaxes(0, 1), order).swapaxes(0, 1))
    return bearings.sharpen(
        projectors(principal_directions(moving_median(aligned, _MEDIAN_BINS))), (1e-3, 1e-4, 1e-4, 1e-5)
    )


def fit_directions(
    mixture: Real, sample_rate: int, n_sources: int, stft: Stft, rho: float, n_iter: int
) -> SpatialModel:
    """The model in which each source lies along one direction in each bin."""
    spectra = stft.forward(mixture)
    whitening = whiten(spectra).matrix
    directions = find_directions(spectra, stft.frequencies(sample_rate), n_sources, rho) @ whitening.mT
    directions /= np.linalg.norm(directions, axis=-1, keepdims=True) + TINY
    covariances = projectors(directions) + _BLUR * np.eye(len(mixture), dtype=np.float32)[..., None]
    return SpatialModel(stft, whitening, covariances, rank=1, n_iter=n_iter)
