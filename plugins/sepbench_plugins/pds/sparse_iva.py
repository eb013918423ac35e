"""Sparse IVA (Yatabe and Kitamura, 2019), with the weights of Ushijima et al. (2020)."""

from dataclasses import replace
from typing import Annotated

from sepbench.arrays import Real
from sepbench.dsp.stft import FrameLength, Hop
from sepbench.plugin import Iterations, Param, separator
from sepbench_plugins.baselines.settings import MAX_CHANNELS, choose_stft
from sepbench_plugins.pds.band import leading_band
from sepbench_plugins.pds.parameters import (
    Delta,
    Floor,
    Kappa,
    Lambda1,
    Lambda2,
    Relaxation,
    Tolerance,
    Values,
)
from sepbench_plugins.pds.ushijima import TUNED, Settings, Sparseness, choose_settings, separate_sparse

SETTINGS: dict[Sparseness, Settings] = {
    "frequency": replace(TUNED, delta=0.15),
    "time": replace(TUNED, lambda1=1, delta=0, floor=0.25),
    "doa-separate": replace(TUNED, lambda1=1, kappa=1.14, floor=0.27),
    "doa-shared": replace(TUNED, tolerance=0.4, floor=0.17),
}


@separator(min_channels=2, max_channels=MAX_CHANNELS, determined=True, normalise=True)
def sparse_iva(
    mixture: Real,
    sample_rate: int,
    n_sources: int,
    geometry: Real | None,
    mask: Annotated[Sparseness, Param("the sparseness that weights each frame's norm")] = "frequency",
    values: Values = "tuned",
    lambda1: Lambda1 = None,
    lambda2: Lambda2 = None,
    kappa: Kappa = None,
    delta: Delta = None,
    floor: Floor = None,
    tolerance: Tolerance = None,
    relaxation: Relaxation = None,
    n_iter: Iterations = 150,
    n_fft: FrameLength = None,
    hop: Hop = None,
) -> Real:
    """IVA with a mask that uses sparseness in frequency, in time or in direction."""
    stft = choose_stft(sample_rate, n_fft, hop)
    spectra = stft.forward(mixture)
    band = leading_band(spectra, stft.frequencies(sample_rate))
    settings = choose_settings(
        values,
        SETTINGS[mask],
        band.spectra,
        lambda1=lambda1,
        lambda2=lambda2,
        kappa=kappa,
        delta=delta,
        floor=floor,
        tolerance=tolerance,
        relaxation=relaxation,
    )
    images = separate_sparse(spectra, band, n_sources, geometry, {mask: 1}, settings, n_iter)
    return stft.inverse(images, mixture.shape[1])
