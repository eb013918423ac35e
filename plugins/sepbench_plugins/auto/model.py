"""What `auto` decides, and from what."""

from collections.abc import Callable

import numpy as np
import scipy.fft

from sepbench.arrays import Real
from sepbench.dsp.stft import Stft
from sepbench_plugins.auto.clusters import cluster
from sepbench_plugins.auto.long_filters import fit_long_filters
from sepbench_plugins.auto.postfilter import FilterModel
from sepbench_plugins.auto.sparsity import Sparsity
from sepbench_plugins.cnm.demixing import as_filters, convolve, fit_demixer, refine
from sepbench_plugins.cnm.directions import fit_directions
from sepbench_plugins.cnm.points import TINY, power

Model = Callable[[Real], Real]

_ROOM_GAIN = 0.5
_N_ITER = 40
_FLOOR = 1e-3
_ROUNDS = 1


def frames(sample_rate: int, milliseconds: int) -> Stft:
    """Frames of about this length, a multiple of 16 ms, that overlap by three quarters."""
    hop = scipy.fft.next_fast_len(round(0.004 * sample_rate), real=True) * (milliseconds // 16)
    return Stft(4 * hop, hop)


def fit_model(mixture: Real, sample_rate: int, n_sources: int) -> Model:
    short, middle = frames(sample_rate, 64), frames(sample_rate, 128)
    if n_sources > len(mixture) or mixture.shape[1] < sample_rate:
        return fit_directions(mixture, sample_rate, n_sources, short, 300, 10)
    estimates = cluster(mixture, sample_rate, n_sources, middle).model(mixture)
    rungs, overlaps = [], []
    for milliseconds in (128, 256, 512):
        stft = frames(sample_rate, milliseconds)
        rungs.append(as_filters(fit_demixer(mixture, estimates, stft, _ROUNDS, _FLOOR), stft))
        overlaps.append(_overlap(convolve(rungs[-1], mixture), short))
    if overlaps[0] - overlaps[-1] < _ROOM_GAIN:
        estimates = fit_directions(mixture, sample_rate, n_sources, short, 300, 3)(mixture)
        return FilterModel(refine(mixture, estimates, short), short, 1e-5)
    filters = rungs[-1]
    if n_sources == len(mixture):
        filters = fit_long_filters(
            mixture, filters, Sparsity(middle.n_fft, sample_rate), 8 * middle.n_fft, _N_ITER
        )
    return FilterModel(filters, middle, 3e-3)


def _overlap(estimates: Real, stft: Stft) -> float:
    """How much the estimates sound at the same points, in dB. Leaks and smearing both raise it."""
    powers = power(Stft(stft.n_fft, 2 * stft.hop).forward(estimates))
    total = powers.sum(dtype=np.float64) + TINY
    return float(
        10 * np.log10(((np.sqrt(powers).sum(axis=0) ** 2).sum(dtype=np.float64) - total) / total + 1e-6)
    )
