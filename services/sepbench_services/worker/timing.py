"""Measuring from outside how a method's output stands in time to its input."""

from bisect import bisect_left
from collections.abc import Callable
from functools import cache

import numpy as np
import scipy.fft

from sepbench.arrays import Real

_NOTICEABLE = 1e-5  # of the output's peak: above float32 rounding


def measure_lag(mixture: Real, estimate: Real) -> int:
    """The samples by which `estimate` follows the channel that it is nearest to in time."""
    size = 2 * mixture.shape[1]
    cross = scipy.fft.rfft(np.atleast_2d(estimate)[0], size) * scipy.fft.rfft(mixture, size).conj()
    # Half-whitened: the peak is sharp, and empty bands stay quiet.
    correlations = np.abs(scipy.fft.irfft(cross / (np.sqrt(np.abs(cross)) + np.finfo(np.float32).tiny)))
    lags = (correlations.argmax(axis=1) + size // 2) % size - size // 2
    return 0 if lags.min() <= 0 <= lags.max() else int(min(lags, key=abs))


def measure_look_ahead(mixture: Real, estimates: Real, separate: Callable[[Real], Real | None]) -> int | None:
    """How many samples ahead a change in the input shows in the output; None if over half the clip."""
    n_samples: int = mixture.shape[1]
    noise = (
        16 * np.abs(mixture).max() * np.random.default_rng(0).uniform(-1, 1, mixture.shape).astype(np.float32)
    )

    @cache
    def first_affected(change_at: int) -> int:
        changed = separate(np.concatenate([mixture[:, :change_at], noise[:, change_at:]], axis=1))
        if changed is None or changed.shape != estimates.shape:
            return 0
        difference = np.abs(changed - estimates).reshape(-1, n_samples).max(axis=0)
        affected = difference > _NOTICEABLE * np.abs(estimates).max()
        return int(affected.argmax()) if affected.any() else n_samples

    probe = 3 * n_samples // 4
    first = first_affected(probe)
    if probe - first > n_samples // 2:
        return None
    if first > probe:
        return 0
    # A frame's first sample depends on its last, so find the latest change that still reaches as far back.
    slack = (probe - first) // 8  # a window's edges pass too little to notice
    later = range(probe, n_samples)
    last = (
        probe + bisect_left(later, True, key=lambda change_at: first_affected(change_at) > first + slack) - 1
    )
    # A change just inside that edge is stronger, and is seen further back.
    nearby = (last - step for step in (0, 2, 4, 8, 16, 32) if step <= slack)
    return max(change_at - first_affected(change_at) for change_at in (probe, *nearby))
