"""BSS Eval v4 (Stöter, Liutkus and Ito, 2018): filters fitted to the whole track, scores in each window."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sepbench.arrays import Complex, Integer, Real
from sepbench.errors import InputError
from sepbench.metrics.bss_eval import FILTER_LENGTH
from sepbench.metrics.decomposition import Decomposition, decibels, decompose
from sepbench.metrics.inputs import as_pair, frames, is_silent


class FrameScores(NamedTuple):
    """Each is `(sources, frames)`, in dB."""

    sdr: Real
    isr: Real
    sir: Real
    sar: Real


def bss_eval_v4(
    references: ArrayLike, estimates: ArrayLike, win: float = 44100, hop: float = 44100
) -> FrameScores:
    """Score `(sources, samples, channels)` in the given order, as `museval.evaluate` does.

    As there, a frame in which a reference is silent is NaN for all sources. Unlike there, a reference that is
    silent throughout is NaN and leaves the others their scores, and a frame in which an estimate is silent is
    minus infinity for that estimate alone, so that muting cannot hide a bad passage.
    """
    truth, output = as_pair(references, estimates, images=True)
    if truth.size == 0:
        raise InputError(f"the references are empty: their shape is {np.shape(references)}")
    windows = frames(truth.shape[-1], win, hop)
    parts = decompose(truth, output, FILTER_LENGTH, with_filters=True)
    return score_frames(truth, output, np.arange(len(truth)), parts, windows)


def score_frames(
    references: Real, estimates: Real, order: Integer, parts: Decomposition, windows: list[slice]
) -> FrameScores:
    """Score estimate `order[j]` against reference `j`, with the filters in `parts`."""
    assert parts.own_filters is not None and parts.joint_filters is not None
    n_sources = len(references)
    present = ~is_silent(references)
    n_fft = _fast_length(max(window.stop - window.start for window in windows) + parts.own_filters.shape[-1])
    own_filters = np.fft.rfft(parts.own_filters[np.arange(n_sources), order], n_fft)
    joint_filters = np.fft.rfft(parts.joint_filters[order], n_fft)
    scores = np.full((4, n_sources, len(windows)), np.nan)
    for index, window in enumerate(windows):
        truth, output = references[..., window], estimates[order, :, window]
        if is_silent(truth)[present].any():
            continue
        truth, output = truth.astype(np.float64, order="C"), output.astype(np.float64, order="C")
        image, estimate = np.fft.rfft(truth, n_fft), np.fft.rfft(output, n_fft)
        target = np.einsum("scdf,sdf->scf", own_filters, image)
        explained = np.einsum("scdf,df->scf", joint_filters, image.reshape(-1, image.shape[-1]))
        scores[..., index] = (
            decibels(_energy(image), _energy(estimate - image)),
            decibels(_energy(image), _energy(target - image)),
            decibels(_energy(target), _energy(explained - target) * (present.sum() > 1)),
            decibels(_energy(explained), _energy(estimate - explained)),
        )
        scores[:, is_silent(output), index] = -np.inf
    scores[:, ~present] = np.nan
    return FrameScores(*scores)


def _energy(spectra: Complex) -> Real:
    """By Parseval, from the one-sided spectra `(sources, channels, bins)` of an even length."""
    edges = spectra[..., [0, -1]]
    return np.asarray((2 * np.vecdot(spectra, spectra) - np.vecdot(edges, edges)).real.sum(axis=1))


def _fast_length(least: int) -> int:
    """An even length from `least` that has only small prime factors."""
    return min(odd * max(2, 1 << ((least - 1) // odd).bit_length()) for odd in (1, 3, 5, 9, 15, 25, 27, 45))
