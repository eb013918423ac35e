"""AuxIVA (Ono, 2011), and OverIVA (Scheibler and Ono, 2019) for more channels than sources."""

import numpy as np

from sepbench.arrays import Complex, Real
from sepbench.dsp.covariances import frame_powers, outer_products, weighted_covariances
from sepbench.dsp.projection import channel_demixer, iterative_projection
from sepbench.dsp.rescaling import demixed_images
from sepbench.dsp.stft import FrameLength, Hop
from sepbench.plugin import Iterations, separator
from sepbench_plugins.baselines.analysis import analyse
from sepbench_plugins.baselines.settings import MAX_CHANNELS, OverIva, SourceModel, choose_stft

_EXPONENTS = {"laplace": -0.5, "gauss": -1.0}  # a frame's weight is its power raised to this
_LEAST_SHARE = 1e-12  # of a source's power, in one frame


@separator(min_channels=2, max_channels=MAX_CHANNELS, determined=True, normalise=True)
def auxiva(
    mixture: Real,
    sample_rate: int,
    n_sources: int,
    model: SourceModel = "laplace",
    overiva: OverIva = False,
    n_iter: Iterations = 50,
    n_fft: FrameLength = None,
    hop: Hop = None,
) -> Real:
    """Independent vector analysis by iterative projection."""
    stft = choose_stft(sample_rate, n_fft, hop)
    whitened, whitening, reference, votes = analyse(mixture, stft, None if overiva else n_sources)
    start = channel_demixer(whitening, n_sources)
    demixer = fit_auxiva(outer_products(whitened), start, n_iter, model, votes)
    return stft.inverse(demixed_images(demixer, whitened, reference), mixture.shape[1])


def fit_auxiva(
    products: Real, demixer: Complex, n_iter: int, model: SourceModel = "laplace", votes: Real | None = None
) -> Complex:
    """`demixer`, `(bins, sources, channels)`, after `n_iter` updates on whitened `outer_products`.

    `votes`, as from `bin_votes`, weigh the bins in each frame's power.
    """
    gains = 1 if votes is None else np.sqrt(votes).astype(np.complex64)[:, None, None]
    for _ in range(n_iter):
        powers = frame_powers(products, demixer * gains)
        shares = powers / (powers.sum(axis=0) + np.finfo(np.float32).tiny)
        weights = np.maximum(shares, _LEAST_SHARE) ** _EXPONENTS[model]
        demixer = iterative_projection(demixer, weighted_covariances(products, weights))
    return demixer
