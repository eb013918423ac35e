"""Running a peer's method between our transforms, which add no delay."""

from collections.abc import Callable

import numpy as np

from sepbench.arrays import Complex, Real
from sepbench.dsp.stft import Stft
from sepbench.plugin import InputError

SpectralMethod = Callable[[Complex], Complex]  # (channels, bins, frames) to (sources, bins, frames)

_BREAKDOWN = "the library broke down (a dead or duplicated channel, an empty bin or too short a clip?)"


def run_on_spectra(method: SpectralMethod, mixture: Real, stft: Stft) -> Real:
    """The waveforms of `method`'s output. It gets double precision, as the peers expect."""
    spectra = stft.forward(mixture).astype(np.complex128)
    try:
        with np.errstate(all="ignore"):
            estimates = stft.inverse(method(spectra).astype(np.complex64), mixture.shape[1])
    except np.linalg.LinAlgError as error:
        raise InputError(f"{_BREAKDOWN}: {error}") from error
    if not np.isfinite(estimates).all():
        raise InputError(f"{_BREAKDOWN}: its output is not finite")
    return estimates
