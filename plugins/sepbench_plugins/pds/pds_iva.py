"""Laplace IVA by primal-dual splitting (Yatabe and Kitamura, 2018)."""

import math
from typing import Annotated

import numpy as np

from sepbench.arrays import Real
from sepbench.dsp.primal_dual import Mask, separate_spectra, shrinkage
from sepbench.dsp.stft import FrameLength, Hop
from sepbench.plugin import Iterations, separator
from sepbench_plugins.baselines.settings import MAX_CHANNELS, choose_stft
from sepbench_plugins.pds.band import leading_band
from sepbench_plugins.pds.parameters import RELAXATION, Lambda1


@separator(min_channels=2, max_channels=MAX_CHANNELS, determined=True, normalise=True)
def pds_iva(
    mixture: Real,
    sample_rate: int,
    n_sources: int,
    lambda1: Lambda1 = None,
    relaxation: Annotated[float, RELAXATION] = 1.5,
    n_iter: Iterations = 300,
    n_fft: FrameLength = None,
    hop: Hop = None,
) -> Real:
    """Laplace IVA by primal-dual splitting."""
    stft = choose_stft(sample_rate, n_fft, hop)
    spectra = stft.forward(mixture)
    if lambda1 is None:
        _, n_bins, n_frames = leading_band(spectra, stft.frequencies(sample_rate)).spectra.shape
        mask = laplace_mask(default_threshold(n_bins, n_frames), n_bins)
    else:
        mask = laplace_mask(lambda1)
    images = separate_spectra(spectra, n_sources, [mask], n_iter, relaxation=relaxation)
    return stft.inverse(images, mixture.shape[1])


def default_threshold(n_bins: int, n_frames: int) -> float:
    """A share of a typical frame's norm. It sets the speed, not the solution; from 0.8 bins oscillate."""
    return 0.55 * math.sqrt(n_bins / n_frames)


def laplace_mask(threshold: float, n_bins: int | None = None) -> Mask:
    """The prox of `threshold` times the sum of the frames' norms, measured on the lowest `n_bins` or all."""

    def mask(magnitudes: Real) -> Real:
        frames = magnitudes[:, :n_bins].mT
        norms = np.sqrt(np.vecdot(frames, frames))
        return shrinkage(norms, threshold)[:, None]

    return mask
