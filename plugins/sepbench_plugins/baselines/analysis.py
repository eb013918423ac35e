"""The first step of every baseline."""

from typing import NamedTuple

from sepbench.arrays import Complex, Real
from sepbench.dsp.stft import Stft
from sepbench.dsp.whitening import whiten


class Analysis(NamedTuple):
    whitened: Complex  # (components, bins, frames)
    whitening: Complex  # (bins, components, channels)
    reference: Complex  # channel 0, (bins, frames)


def analyse(mixture: Real, stft: Stft, n_components: int | None = None) -> Analysis:
    """All that a baseline needs of the mixture. The other channels' spectra are let go."""
    spectra = stft.forward(mixture)
    whitened, whitening = whiten(spectra, n_components)
    return Analysis(whitened, whitening, spectra[0].copy())
