"""Changing the sample rate."""

import numpy as np

from sepbench.arrays import Real


def resample(samples: Real, from_rate: float, to_rate: float) -> Real:
    """`(..., samples)` at `to_rate`, with no delay. Equal rates give the input back."""
    if from_rate == to_rate:
        return samples
    import soxr

    rows = samples.reshape(-1, samples.shape[-1])
    resampled = np.stack([soxr.resample(row, from_rate, to_rate, "HQ") for row in rows])
    return resampled.reshape(*samples.shape[:-1], resampled.shape[-1])
