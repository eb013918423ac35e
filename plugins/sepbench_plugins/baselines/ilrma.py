"""ILRMA (Kitamura, Ono, Sawada, Kameoka and Saruwatari, 2016), without a partitioning function."""

import numpy as np

from sepbench.arrays import Real
from sepbench.dsp.covariances import outer_products
from sepbench.dsp.rescaling import project_back
from sepbench.dsp.stft import FrameLength, Hop
from sepbench.dsp.whitening import demix, whiten
from sepbench.plugin import Iterations, separator
from sepbench_plugins.baselines.auxiva import warm_start
from sepbench_plugins.baselines.low_rank import fit_low_rank, random_model
from sepbench_plugins.baselines.settings import MAX_CHANNELS, Components, choose_stft


@separator(min_channels=2, max_channels=MAX_CHANNELS, determined=True, normalise=True)
def ilrma(
    mixture: Real,
    sample_rate: int,
    n_sources: int,
    rng: np.random.Generator,
    n_components: Components = 2,
    n_iter: Iterations = 50,
    n_fft: FrameLength = None,
    hop: Hop = None,
) -> Real:
    """Independent low-rank matrix analysis: a demixer whose outputs have low-rank spectrograms."""
    stft = choose_stft(sample_rate, n_fft, hop)
    spectra = stft.forward(mixture)
    whitened, whitening = whiten(spectra, n_sources)
    products = outer_products(whitened)
    demixer = warm_start(products, whitening)
    start = random_model(demixer, np.eye(n_sources), spectra.shape[2], n_components, rng)
    model = fit_low_rank(products, start, n_iter, learn_spatial=False)
    return stft.inverse(project_back(demix(model.demixer, whitened), spectra[0]), mixture.shape[1])
