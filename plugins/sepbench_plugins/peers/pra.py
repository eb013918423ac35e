"""pyroomacoustics' AuxIVA, ILRMA and FastMNMF2."""

import numpy as np
from numpy.random.mtrand import get_bit_generator, set_bit_generator

from sepbench.arrays import Complex, Real
from sepbench.dsp.projection import channel_demixer
from sepbench.dsp.rescaling import project_back
from sepbench.dsp.stft import FrameLength, Hop
from sepbench.dsp.whitening import demix, whiten
from sepbench.plugin import Iterations, separator
from sepbench_plugins.baselines.settings import MAX_CHANNELS, Components, OverIva, SourceModel, choose_stft
from sepbench_plugins.peers.framing import SpectralMethod, run_on_spectra


@separator(min_channels=2, max_channels=MAX_CHANNELS, determined=True, normalise=True)
def auxiva(
    mixture: Real,
    sample_rate: int,
    n_sources: int,
    seed: int,
    model: SourceModel = "laplace",
    overiva: OverIva = False,
    n_iter: Iterations = 50,
    n_fft: FrameLength = None,
    hop: Hop = None,
) -> Real:
    """pyroomacoustics' AuxIVA."""
    method = _seeded("auxiva", seed, n_src=n_sources, n_iter=n_iter, model=model)
    if len(mixture) > n_sources and not overiva:
        method = _after_pca(method, n_sources)
    return run_on_spectra(method, mixture, choose_stft(sample_rate, n_fft, hop))


@separator(min_channels=2, max_channels=MAX_CHANNELS, determined=True, normalise=True)
def ilrma(
    mixture: Real,
    sample_rate: int,
    n_sources: int,
    seed: int,
    n_components: Components = 2,
    n_iter: Iterations = 50,
    n_fft: FrameLength = None,
    hop: Hop = None,
) -> Real:
    """pyroomacoustics' ILRMA."""
    method = _seeded("ilrma", seed, n_iter=n_iter, n_components=n_components)
    if len(mixture) > n_sources:  # it takes only square problems
        method = _after_pca(method, n_sources)
    return run_on_spectra(method, mixture, choose_stft(sample_rate, n_fft, hop))


@separator(min_channels=2, max_channels=MAX_CHANNELS, normalise=True)
def fastmnmf2(
    mixture: Real,
    sample_rate: int,
    n_sources: int,
    seed: int,
    n_components: Components = 8,
    n_iter: Iterations = 50,
    n_fft: FrameLength = None,
    hop: Hop = None,
) -> Real:
    """pyroomacoustics' FastMNMF2."""
    method = _seeded("fastmnmf2", seed, n_src=n_sources, n_iter=n_iter, n_components=n_components)
    return run_on_spectra(method, mixture, choose_stft(sample_rate, n_fft, hop))


def _seeded(name: str, seed: int, **arguments: object) -> SpectralMethod:
    """`pyroomacoustics.bss.<name>`. It draws from NumPy's global generator, which is put back afterwards."""
    from pyroomacoustics import bss

    def method(spectra: Complex) -> Complex:
        callers_generator = get_bit_generator()
        set_bit_generator(np.random.PCG64(seed))
        try:
            separated: Complex = getattr(bss, name)(np.ascontiguousarray(spectra.T), **arguments)
        finally:
            set_bit_generator(callers_generator)
        return separated.T

    return method


def _after_pca(method: SpectralMethod, n_sources: int) -> SpectralMethod:
    """`method` on the first channels' share of each bin's strongest components, where ours start too."""

    def reduced(spectra: Complex) -> Complex:
        whitened, whitening = whiten(spectra, n_sources)
        return project_back(method(demix(channel_demixer(whitening, n_sources), whitened)), spectra[0])

    return reduced
