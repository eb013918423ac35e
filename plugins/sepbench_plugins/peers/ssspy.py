"""ssspy's cACGMM, HVA and primal-dual IVA."""

import numpy as np

from sepbench.arrays import Complex, Real
from sepbench.dsp.stft import FrameLength, Hop
from sepbench.plugin import Iterations, separator
from sepbench_plugins.baselines.settings import MAX_CHANNELS, choose_stft
from sepbench_plugins.peers.framing import SpectralMethod, on_principal_components, run_on_spectra

_REQUIRES = ("ssspy",)


# Its alignment across bins tries every order of the sources.
@separator(min_channels=2, max_channels=MAX_CHANNELS, max_sources=6, normalise=True, requires=_REQUIRES)
def cacgmm(
    mixture: Real,
    sample_rate: int,
    n_sources: int,
    rng: np.random.Generator,
    n_iter: Iterations = 50,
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
    n_iter: Iterations = 100,
    n_fft: FrameLength = None,
    hop: Hop = None,
) -> Real:
    """ssspy's harmonic vector analysis."""
    from ssspy.bss.hva import HVA

    method = _primal_dual(HVA, n_sources, n_iter)
    return run_on_spectra(method, mixture, choose_stft(sample_rate, n_fft, hop))


@separator(min_channels=2, max_channels=MAX_CHANNELS, determined=True, normalise=True, requires=_REQUIRES)
def pds_iva(
    mixture: Real,
    sample_rate: int,
    n_sources: int,
    n_iter: Iterations = 300,
    n_fft: FrameLength = None,
    hop: Hop = None,
) -> Real:
    """ssspy's Laplace IVA by primal-dual splitting."""
    from ssspy.bss.iva import PDSIVA

    method = _primal_dual(PDSIVA, n_sources, n_iter)
    return run_on_spectra(method, mixture, choose_stft(sample_rate, n_fft, hop))


def _primal_dual(solver: type, n_sources: int, n_iter: int) -> SpectralMethod:
    """`solver` on whitened spectra with an operator norm of 1, which its unit step sizes assume."""

    def method(whitened: Complex) -> Complex:
        model = solver(scale_restoration=False, record_loss=False)
        separated: Complex = model(whitened / np.sqrt(whitened.shape[-1]), n_iter=n_iter)
        return separated

    return on_principal_components(method, n_sources)
