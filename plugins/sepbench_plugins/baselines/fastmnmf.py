"""FastMNMF2 (Sekiguchi, Bando, Nugraha, Yoshii and Kawahara, 2020)."""

import numpy as np

from sepbench.arrays import Real
from sepbench.dsp.covariances import outer_products
from sepbench.dsp.stft import FrameLength, Hop
from sepbench.dsp.whitening import whiten
from sepbench.plugin import Iterations, separator
from sepbench_plugins.baselines.auxiva import warm_start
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
    products = outer_products(whitened)
    spatial = initial_weights(n_sources, n_channels)
    start = random_model(warm_start(products, whitening), spatial, n_frames, n_components, rng)
    model = fit_low_rank(products, start, n_iter, learn_spatial=True)
    return stft.inverse(model.images(whitened, spectra[0]), mixture.shape[1])


def initial_weights(n_sources: int, n_channels: int) -> Real:
    """Spatial weights `(sources, channels)` in which no two sources are alike.

    Outputs are dealt to the sources in turn. If they are too few, sources are spread evenly between them.
    """
    outputs = np.arange(n_channels)
    places = np.linspace(0, min(n_sources, n_channels) - 1, n_sources)[:, None]
    return np.maximum(1 - np.abs(outputs % n_sources - places), _LEAKAGE)
