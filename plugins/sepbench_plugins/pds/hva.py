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
    levels = np.log(np.maximum(magnitudes, _LEAST_MAGNITUDE, out=magnitudes), out=magnitudes)
    mean_levels = levels.mean(axis=1)
    cepstra = scipy.fft.idct(levels, type=1, axis=1, overwrite_x=True)
    cepstra[:, 0] -= mean_levels  # a frame's loudness is not shrunk
    # Cosine shrinkage, as (1 - cos πν) / 2 = sin²(πν / 2).
    gains = np.minimum(cepstra, 1)
    gains *= np.pi / 2
    cepstra *= np.square(np.sin(gains, out=gains), out=gains)
    cepstra[:, 0] += mean_levels
    levels = scipy.fft.dct(cepstra, type=1, axis=1, overwrite_x=True)
    levels -= levels.max(axis=0)
    powers = np.square(np.exp(levels, out=gains), out=gains)
    levels -= np.log(powers.sum(axis=0)) / 2
    levels *= 2 * attenuation
    mask: Real = np.exp(levels, out=levels)
    return mask
