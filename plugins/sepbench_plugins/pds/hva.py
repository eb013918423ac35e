"""Harmonic vector analysis (Yatabe and Kitamura, 2021)."""

from functools import partial
from typing import Annotated

import numpy as np
import scipy.fft

from sepbench.arrays import Real
from sepbench.dsp.primal_dual import separate_spectra
from sepbench.dsp.stft import FrameLength, Hop
from sepbench.plugin import Iterations, Param, separator
from sepbench_plugins.baselines.settings import MAX_CHANNELS, choose_stft
from sepbench_plugins.pds.parameters import RELAXATION

_LEAST_MAGNITUDE = 1e-10
_LEVEL_LIMIT = 40  # in nepers: powers stay within single precision
_BLOCK_POINTS = 1 << 17  # a few frames at a time stay in the cache


@separator(min_channels=2, max_channels=MAX_CHANNELS, determined=True, normalise=True)
def hva(
    mixture: Real,
    sample_rate: int,
    n_sources: int,
    attenuation: Annotated[
        float | None, Param("γ, the mask's exponent; by default 1/sources", 0.01, 4)
    ] = None,
    relaxation: Annotated[float, RELAXATION] = 1.0,
    n_iter: Iterations = 100,
    n_fft: FrameLength = None,
    hop: Hop = None,
) -> Real:
    """Harmonic vector analysis: a Wiener-like mask from each frame's strongest cepstral peaks."""
    stft = choose_stft(sample_rate, n_fft, hop)
    mask = partial(harmonic_mask, attenuation=attenuation or 1 / n_sources)
    images = separate_spectra(stft.forward(mixture), n_sources, [mask], n_iter, relaxation=relaxation)
    return stft.inverse(images, mixture.shape[1])


def harmonic_mask(magnitudes: Real, attenuation: float) -> Real:
    """Each source's share of the harmonically enhanced power, raised to `attenuation`."""
    step = max(1, _BLOCK_POINTS // magnitudes[..., 0].size)
    for start in range(0, magnitudes.shape[2], step):
        _mask_in_place(magnitudes[..., start : start + step], attenuation)
    return magnitudes


def _mask_in_place(magnitudes: Real, attenuation: float) -> None:
    levels = np.log(magnitudes + _LEAST_MAGNITUDE)
    mean_levels = levels.mean(axis=1)
    cepstra = scipy.fft.idct(levels, type=1, axis=1, overwrite_x=True)
    cepstra[:, 0] -= mean_levels  # a frame's loudness is not shrunk
    # Cosine shrinkage, as (1 - cos πν) / 2 = sin²(πν / 2).
    gains = np.clip(cepstra, -np.inf, 1)
    gains *= np.pi / 2
    cepstra *= np.square(np.sin(gains, out=gains), out=gains)
    cepstra[:, 0] += mean_levels
    levels = scipy.fft.dct(cepstra, type=1, axis=1, overwrite_x=True)
    np.clip(levels, -_LEVEL_LIMIT, _LEVEL_LIMIT, out=levels)
    powers = np.square(np.exp(levels, out=gains), out=gains)
    levels -= 0.5 * np.log(powers.sum(axis=0))
    levels *= 2 * attenuation
    np.exp(levels, out=magnitudes)
