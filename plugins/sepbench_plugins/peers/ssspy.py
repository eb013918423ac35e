"""ssspy's cACGMM, HVA and primal-dual IVA."""

from typing import Annotated

import numpy as np

from sepbench.arrays import Complex, Real
from sepbench.dsp.rescaling import project_back
from sepbench.dsp.stft import FrameLength, Hop
from sepbench.dsp.whitening import whiten
from sepbench.plugin import Iterations, Param, separator
from sepbench_plugins.baselines.settings import MAX_CHANNELS, choose_stft
from sepbench_plugins.pds.parameters import RELAXATION, Lambda1
from sepbench_plugins.pds.pds_iva import default_threshold
from sepbench_plugins.peers.framing import SpectralMethod, run_on_spectra

_REQUIRES = ("ssspy",)


# Its alignment across bins tries every order of the sources.
@separator(min_channels=2, max_channels=MAX_CHANNELS, max_sources=6, normalise=True, requires=_REQUIRES)
def cacgmm(
    mixture: Real,
    sample_rate: int,
    n_sources: int,
    rng: np.random.Generator,
    n_iter: Iterations = 20,
    n_fft: FrameLength = None,
    hop: Hop = None,
) -> Real:
    """ssspy's complex angular central Gaussian mixture model."""
    from ssspy.bss.cacgmm import CACGMM

    model = CACGMM(n_sources, record_loss=False, rng=rng)
    stft = choose_stft(sample_rate, n_fft, hop)
    return run_on_spectra(lambda spectra: model(spectra, n_iter=n_iter), mixture, stft)


@separator(min_channels=2, max_channels=MAX_CHANNELS, determined=True, normalise=True, requires=_REQUIRES)
def hva(
    mixture: Real,
    sample_rate: int,
    n_sources: int,
    attenuation: Annotated[float | None, Param("the mask's exponent; by default 1/sources", 0.01, 4)] = None,
    relaxation: Annotated[float, RELAXATION] = 1.0,
    n_iter: Iterations = 100,
    n_fft: FrameLength = None,
    hop: Hop = None,
) -> Real:
    """ssspy's harmonic vector analysis."""
    from ssspy.bss.hva import HVA

    model = HVA(attenuation=attenuation, relaxation=relaxation, scale_restoration=False)
    method = _whitened(lambda spectra: model(spectra, n_iter=n_iter), n_sources)
    return run_on_spectra(method, mixture, choose_stft(sample_rate, n_fft, hop))


@separator(min_channels=2, max_channels=MAX_CHANNELS, determined=True, normalise=True, requires=_REQUIRES)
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
    """ssspy's Laplace IVA by primal-dual splitting."""
    from ssspy.bss.iva import PDSIVA
    from ssspy.linalg import prox

    def method(spectra: Complex) -> Complex:
        threshold = default_threshold(*spectra.shape[1:]) if lambda1 is None else lambda1
        model = PDSIVA(
            contrast_fn=lambda outputs: threshold * np.linalg.norm(outputs, axis=1),
            prox_penalty=lambda outputs, step_size: prox.l21(outputs, threshold * step_size, axis2=1),
            relaxation=relaxation,
            scale_restoration=False,
            record_loss=False,
        )
        separated: Complex = model(spectra, n_iter=n_iter)
        return separated

    return run_on_spectra(_whitened(method, n_sources), mixture, choose_stft(sample_rate, n_fft, hop))


def _whitened(method: SpectralMethod, n_sources: int) -> SpectralMethod:
    """`method` on whitened spectra with an operator norm of 1, which its unit step sizes assume."""

    def wrapped(spectra: Complex) -> Complex:
        whitened = whiten(spectra, n_sources).spectra / np.sqrt(spectra.shape[-1])
        return project_back(method(whitened), spectra[0])

    return wrapped
