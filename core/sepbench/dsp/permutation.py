"""Giving each source the same place in every bin, after bins were separated one by one.

An order is `(bins, sources)`: `order[f, k]` is the output of bin `f` that holds source `k`.
"""

from functools import cache
from itertools import permutations

import numpy as np

from sepbench.arrays import Complex, Integer, Real
from sepbench.dsp.delays import DEFAULT_MAX_DELAY, fit_delays, steering_vectors
from sepbench.dsp.directions import Array, spread_frames

_MAX_FRAMES = 1024
_MAX_BANDS = 64
_MAX_ENUMERATED = 5
_MAX_PASSES = 6
_REACH = 4.0  # bands over which a source's profile stays alike
_GLOBAL_SHARE = 0.02  # what the furthest bands still count
# Beside activity, which counts 1: the likeness of neighbouring mixing columns, and the fit of a delay.
_DIRECTION_WEIGHT = 0.3
_DELAY_WEIGHT = 0.2
_TINY = 1e-30


def reorder(values: Array, order: Integer) -> Array:
    """`values` of shape `(sources, bins, ...)`, with each bin's sources put in `order`."""
    return values[order.T, np.arange(len(order))]  # type: ignore[return-value]


def align_by_correlation(power: Real, start: Integer | None = None) -> Integer:
    """The order in which bins are active together, from powers or masks `(sources, bins, frames)`.

    An order to `start` from is taken to be right for most bins, and only the rest are corrected.
    """
    bands = _Bands(_activity(power))
    return bands.align() if start is None else bands.refine(start)


def align_by_direction(mixing: Complex, frequencies: Real, max_delay: float = DEFAULT_MAX_DELAY) -> Integer:
    """The order that gives each source one set of delays, from `(bins, channels, sources)` at any scale.

    Delays are fitted where phases cannot wrap, and carried upwards half an octave at a time.
    """
    order = _Bands(_bearing(mixing)).align()
    limit = max(0.5 / max(max_delay, _TINY), frequencies[1])
    while True:
        order = best_orders(_delay_scores(mixing, order, frequencies, max_delay, limit))
        if limit > frequencies[-1]:
            return order
        limit *= np.sqrt(2)


def align_by_both(
    power: Real, mixing: Complex, frequencies: Real, max_delay: float = DEFAULT_MAX_DELAY
) -> Integer:
    """The order on which activity and direction agree best. Shapes are those of the other two."""
    bands = _Bands(np.concatenate([_activity(power), _DIRECTION_WEIGHT * _bearing(mixing)], axis=-1))
    order = bands.align()
    return bands.refine(order, _DELAY_WEIGHT * _delay_scores(mixing, order, frequencies, max_delay, np.inf))


def best_orders(scores: Real) -> Integer:
    """The orders `(..., sources)` with the highest total of `scores[..., source, output]`."""
    n_sources = scores.shape[-1]
    if n_sources <= _MAX_ENUMERATED:
        orders, entries = _all_orders(n_sources)
        best: Integer = orders.take((scores.reshape(*scores.shape[:-2], -1) @ entries).argmax(-1), axis=0)
        return best
    from scipy.optimize import linear_sum_assignment  # slow to import

    found = [linear_sum_assignment(-each)[1] for each in scores.reshape(-1, n_sources, n_sources)]
    return np.reshape(found, scores.shape[:-1])


@cache
def _all_orders(n_sources: int) -> tuple[Integer, Real]:
    """Every order, and the scores that each adds up as a column of zeros and ones."""
    orders = np.array(list(permutations(range(n_sources))))
    return orders, np.eye(n_sources, dtype=np.float32)[orders].reshape(len(orders), -1).T


class _Bands:
    """Profiles in equal bands of bins. A bin is compared with sums over bands, never with every other bin."""

    def __init__(self, profiles: Real) -> None:
        self.n_bins, self.n_sources, n_features = profiles.shape
        self.width = 1 << (max(self.n_bins - 2, 0) // _MAX_BANDS).bit_length()
        self.n_bands = -(-self.n_bins // self.width)
        self.profiles = np.zeros((self.n_bands * self.width, self.n_sources, n_features), np.float32)
        self.profiles[: self.n_bins] = profiles
        self.banded = self.profiles.reshape(self.n_bands, -1, n_features)
        self.own_scores = profiles @ profiles.swapaxes(1, 2)
        distance = np.abs(np.arange(self.n_bands) - np.arange(self.n_bands)[:, None])
        self.nearness = (np.exp(-distance / _REACH) + _GLOBAL_SHARE).astype(np.float32)

    def align(self) -> Integer:
        order = self._merge_pairs()
        for _ in range(2):
            order = self.refine(self._chain(order))
        return order

    def refine(self, order: Integer, bias: Real | float = 0.0) -> Integer:
        """Match each bin to the bands around it, until no bin moves."""
        for _ in range(_MAX_PASSES):
            sums = self._sums(order)
            targets = (self.nearness @ sums.reshape(self.n_bands, -1)).reshape(sums.shape)
            scores = (self.banded @ targets.swapaxes(1, 2)).reshape(-1, self.n_sources, self.n_sources)
            own = np.take_along_axis(self.own_scores, order[:, :, None], 1)
            scores = scores[: self.n_bins].swapaxes(1, 2) - self.nearness[0, 0] * own
            previous, order = order, best_orders(scores / (2 * _REACH * self.width) + bias)
            if np.array_equal(previous, order):
                break
        return order

    def _merge_pairs(self) -> Integer:
        """Align each band within itself: bins in pairs, then pairs of pairs."""
        sums = self.profiles
        order = np.tile(np.arange(self.n_sources), (len(sums), 1))
        while len(sums) > self.n_bands:
            lower, upper = sums[::2], sums[1::2]
            moves = best_orders(lower @ upper.swapaxes(1, 2))
            upper_orders = order.reshape(len(lower), 2, -1, self.n_sources)[:, 1]
            upper_orders[:] = np.take_along_axis(upper_orders, moves[:, None], 2)
            sums = lower + upper[np.arange(len(upper))[:, None], moves]
        return order[: self.n_bins]

    def _chain(self, order: Integer) -> Integer:
        """Match whole bands to those below them. This undoes swapped blocks, which no single bin can."""
        sums = self._sums(order)
        moves = np.empty((self.n_bands, self.n_sources), np.intp)
        for band in range(self.n_bands):
            target = self.nearness[band, :band] @ sums[:band].swapaxes(0, 1)
            moves[band] = best_orders(target @ sums[band].T)
            sums[band] = sums[band, moves[band]]
        return np.take_along_axis(order, np.repeat(moves, self.width, 0)[: self.n_bins], 1)

    def _sums(self, order: Integer) -> Real:
        """Each source's profile summed over each band: `(bands, sources, features)`."""
        chosen = np.zeros((len(self.profiles), self.n_sources, self.n_sources), np.float32)
        chosen[np.arange(self.n_bins)[:, None], order, np.arange(self.n_sources)] = 1
        return chosen.reshape(self.n_bands, -1, self.n_sources).swapaxes(1, 2) @ self.banded


def _activity(power: Real) -> Real:
    """Each output's share of its bin's amplitude over time, centred and of unit length."""
    share = np.sqrt(spread_frames(power, _MAX_FRAMES), dtype=np.float32)
    share /= share.sum(0) + _TINY
    share -= share.mean(-1, keepdims=True)
    share /= np.sqrt(np.einsum("kft,kft->kf", share, share))[..., None] + 1e-3
    return share.swapaxes(0, 1)


def _bearing(mixing: Complex) -> Real:
    """How each output's levels and phases differ from the others' in its bin, at unit length."""
    columns = mixing.swapaxes(1, 2)
    columns = columns / (np.linalg.norm(columns, axis=-1, keepdims=True) + _TINY)
    cross = columns[..., 1:] * columns[..., :1].conj()
    bearing = np.concatenate([np.abs(columns) ** 2 / np.sqrt(2), cross.real, cross.imag], axis=-1)
    bearing -= bearing.mean(1, keepdims=True)
    unit: Real = (bearing / (np.linalg.norm(bearing, axis=-1, keepdims=True) + 1e-3)).astype(np.float32)
    return unit


def _delay_scores(mixing: Complex, order: Integer, frequencies: Real, max_delay: float, limit: float) -> Real:
    """How well `(bins, sources, outputs)` match the delays that `order` implies up to `limit` Hz."""
    cross = mixing[:, 1:] * mixing[:, :1].conj()
    cross = cross / (np.abs(cross) + _TINY)
    trusted = np.take_along_axis(cross, order[:, None], 2) * (frequencies <= limit)[:, None, None]
    expected = steering_vectors(fit_delays(trusted.T, frequencies, max_delay), frequencies)
    return (expected.conj().swapaxes(1, 2) @ cross).real / max(cross.shape[1], 1)
