"""FastMNMF2 (Sekiguchi, Bando, Nugraha, Yoshii and Kawahara, 2020)."""

import numpy as np

from sepbench.arrays import Real
from sepbench.dsp.covariances import outer_products
from sepbench.dsp.projection import channel_demixer
from sepbench.dsp.stft import FrameLength, Hop
from sepbench.dsp.whitening import whiten
from sepbench.plugin import Iterations, separator
from sepbench_plugins.baselines.low_rank import fit_low_rank, random_model
from sepbench_plugins.baselines.settings import MAX_CHANNELS, Components, choose_stft

_LEAKAGE = 0.05


@separator(min_channels=2, max_channels=MAX_CHANNELS, normalise=True)
def fastmnmf(
    mixture: Real,
    sample_rate: int,
    n_sources: int,
    rng: np.random.Generator,
    n_components: Components = 8,
    n_iter: Iterations = 50,
    n_fft: FrameLength = None,
    hop: Hop = None,
) -> Real:
    """Multichannel NMF with jointly diagonalisable covariances (FastMNMF2), for any number of sources."""
    stft = choose_stft(sample_rate, n_fft, hop)
    spectra = stft.forward(mixture)
    n_channels, _, n_frames = spectra.shape
    whitened, whitening = whiten(spectra)
    spatial = circular_weights(n_sources, n_channels)
    start = random_model(channel_demixer(whitening, n_channels), spatial, n_frames, n_components, rng)
    model = fit_low_rank(outer_products(whitened), start, n_iter, learn_spatial=True)
    return stft.inverse(model.images(whitened, spectra[0]), mixture.shape[1])


def circular_weights(n_sources: int, n_channels: int) -> Real:
    """Spatial weights `(sources, channels)` that deal the outputs to the sources in turn."""
    return np.where(np.arange(n_channels) % n_sources == np.arange(n_sources)[:, None], 1, _LEAKAGE)
