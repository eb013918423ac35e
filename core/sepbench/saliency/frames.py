"""The time grid that all saliency curves share: 16 kHz mono, with frame `j` centred on sample `j * HOP`."""

import numpy as np
from numpy.typing import ArrayLike

from sepbench.arrays import Boolean, Real, as_signals
from sepbench.audio import resample

RATE = 16_000
HOP = 256
FRAME_RATE = RATE / HOP


def frame_count(n_samples: int) -> int:
    return n_samples // HOP + 1


def as_clip(audio: ArrayLike, sample_rate: int, name: str) -> Real:
    """`(samples,)` or `(channels, samples)`, checked, as one channel at `RATE`."""
    clip = resample(_mix_down(as_signals(audio, name)), sample_rate, RATE)
    return clip if len(clip) else np.zeros(1, np.float32)


def _mix_down(signals: Real) -> Real:
    if len(signals) == 1:
        return signals.reshape(-1)
    mix: Real = signals.mean(axis=0)
    energies = np.array([channel @ channel for channel in signals])
    cancels = mix @ mix < 0.01 * energies.mean()  # as when one channel is wired in reverse
    return signals[int(energies.argmax())] if cancels else mix


def unit_peak(signal: Real) -> Real:
    """`signal` at a level where float32 powers neither overflow nor vanish. Silence stays."""
    peak = max(signal.max(), -signal.min())
    return signal / peak if peak else signal


def frame_power(signal: Real) -> Real:
    """The mean power of the two hops around each frame's centre: float64 `(frames,)`."""
    n_frames = frame_count(len(signal))
    hops = np.pad(signal, (HOP, n_frames * HOP - len(signal))).reshape(-1, HOP)
    energy = np.einsum("ht,ht->h", hops, hops, dtype=np.float64)
    power: Real = (energy[:-1] + energy[1:]) / (2 * HOP)
    return power


def active(power: Real) -> Boolean:
    """The frames that are not pauses: within 20 dB of the 95th percentile of those that sound at all."""
    sounding = power > 0
    return power > np.percentile(power[sounding], 95) / 100 if sounding.any() else sounding


def unit_level(signal: Real) -> Real:
    """`signal` at unit power outside its pauses. Silence stays."""
    signal = unit_peak(signal)
    power = frame_power(signal)
    return signal / float(np.sqrt(power[active(power)].mean())) if power.any() else signal


def smooth(values: Real, width: int, weights: Real | None = None) -> Real:
    """The moving mean of `(frames, ...)` under a Hann window of `width` frames, an odd number.

    Frames count in proportion to `weights` `(frames,)`. Where no frame counts, the mean is 0.
    """
    window = np.hanning(width + 2)[1:-1].astype(np.float32)
    weights = np.ones(len(values), np.float32) if weights is None else weights
    weights = weights.reshape(-1, *[1] * (values.ndim - 1))
    total = _moving_sum(weights, window)
    mean: Real = _moving_sum(values * weights, window) / np.where(total > 0, total, 1)
    return mean


def _moving_sum(values: Real, window: Real) -> Real:
    margin = np.zeros((len(window) // 2, *values.shape[1:]), values.dtype)
    padded = np.concatenate([margin, values, margin])
    spans = np.lib.stride_tricks.sliding_window_view(padded, len(values), axis=0)
    summed: Real = np.einsum("w,w...f->f...", window, spans)
    return summed
