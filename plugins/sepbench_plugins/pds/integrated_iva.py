"""Sparseness-integrated IVA (Ushijima et al., 2020, eq 17)."""

from dataclasses import replace
from typing import Annotated, Literal, NamedTuple

from sepbench.arrays import Real
from sepbench.dsp.stft import FrameLength, Hop
from sepbench.plugin import InputError, Iterations, Param, separator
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

Weight = Annotated[float | None, Param("this term's weight in eq 17; by default the preset's", 0, 1000)]
DoaMask = Annotated[
    Literal["separate", "shared"] | None,
    Param("the direction mask; by default separate, or shared as printed"),
]


class Preset(NamedTuple):
    frequency: float
    time: float
    doa: float
    tuned: Settings


PRESETS = {
    "speech": Preset(0.45, 0.15, 0.4, replace(TUNED, lambda1=0.88, kappa=1.12)),
    "music": Preset(0.2, 0.35, 0.45, replace(TUNED, lambda2=0.05, delta=0.3)),
}


@separator(min_channels=2, max_channels=MAX_CHANNELS, determined=True, normalise=True)
def integrated_iva(
    mixture: Real,
    sample_rate: int,
    n_sources: int,
    geometry: Real | None,
    preset: Annotated[Literal["speech", "music"], Param("the material to expect")] = "speech",
    frequency_weight: Weight = None,
    time_weight: Weight = None,
    doa_weight: Weight = None,
    doa: DoaMask = None,
    own_duals: Annotated[bool, Param("a dual variable for each term, not one for their mean mask")] = False,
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
    """IVA that joins sparseness in frequency, time and direction."""
    chosen = PRESETS[preset]
    is_shared = doa == "shared" if doa else values == "printed"
    weights: dict[Sparseness, float] = {
        "frequency": chosen.frequency if frequency_weight is None else frequency_weight,
        "time": chosen.time if time_weight is None else time_weight,
        "doa-shared" if is_shared else "doa-separate": chosen.doa if doa_weight is None else doa_weight,
    }
    if not any(weights.values()):
        raise InputError("one of frequency_weight, time_weight and doa_weight must be above zero, got none")
    stft = choose_stft(sample_rate, n_fft, hop)
    spectra = stft.forward(mixture)
    band = leading_band(spectra, stft.frequencies(sample_rate))
    settings = choose_settings(
        values,
        chosen.tuned,
        band.spectra,
        lambda1=lambda1,
        lambda2=lambda2,
        kappa=kappa,
        delta=delta,
        floor=floor,
        tolerance=tolerance,
        relaxation=relaxation,
    )
    images = separate_sparse(spectra, band, n_sources, geometry, weights, settings, n_iter, own_duals)
    return stft.inverse(images, mixture.shape[1])
