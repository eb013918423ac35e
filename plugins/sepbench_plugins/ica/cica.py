"""Convolutive ICA (Smaragdis, 1998), from sections 1.2.2 and 4.5 of Huang (2012)."""

from typing import Annotated, Literal

import numpy as np

from sepbench.arrays import Complex, Real
from sepbench.dsp.covariances import outer_products, output_powers, weighted_covariances
from sepbench.dsp.delays import longest_delay
from sepbench.dsp.directions import spread_frames
from sepbench.dsp.permutation import align_by_both, align_by_correlation, align_by_direction
from sepbench.dsp.projection import identity_demixer, iterative_projection
from sepbench.dsp.rescaling import image_gains
from sepbench.dsp.stft import FrameLength, Hop, Stft
from sepbench.dsp.whitening import demix, whiten
from sepbench.plugin import Iterations, Param, separator
from sepbench_plugins.masking.masks import blur

Permutation = Literal["both", "correlation", "direction"]

_MAX_FRAMES = 2048
_LEAST_POWER = 1e-6  # relative to the source's mean in its bin


@separator(min_channels=2, max_channels=8, determined=True, normalise=True)
def cica(
    mixture: Real,
    sample_rate: int,
    n_sources: int,
    geometry: Real | None,
    permutation: Annotated[Permutation, Param("how bins are matched")] = "both",
    n_iter: Iterations = 20,
    n_polish: Annotated[int, Param("further iterations, once bins are matched", 0, 100_000)] = 6,
    n_fft: FrameLength = None,
    hop: Hop = None,
) -> Real:
    """Frequency-domain ICA: each bin is separated alone, then the bins are matched.

    Each bin is an instantaneous mixture (eqs 1-4 and 1-5), unmixed by auxiliary-function updates for
    Laplacian sources (Ono and Miyabe, 2010). Bins are matched by direction of arrival, by correlation or by
    both (section 4.5), and scaled to channel 0. In the `n_polish` updates between those two steps, a
    source's power is shared with the points around it; with none, this is the thesis's own form.
    """
    stft = Stft.choose(sample_rate, n_fft, hop, seconds=0.128, overlap=4)
    spectra = stft.forward(mixture)
    sample = np.ascontiguousarray(spread_frames(spectra, _MAX_FRAMES))
    whitened, whitener = whiten(sample, n_sources)
    products = outer_products(whitened)

    demixer = identity_demixer(len(whitener), n_sources, n_sources)
    powers = output_powers(products, demixer)
    for _ in range(n_iter):
        demixer = _update(demixer, products, np.sqrt(_relative(powers), out=powers))
        output_powers(products, demixer, out=powers)

    mixing = np.linalg.pinv(demixer @ whitener)
    powers *= np.linalg.norm(mixing, axis=1).T ** 2
    frequencies, max_delay = stft.frequencies(sample_rate), longest_delay(geometry)
    if permutation == "correlation":
        order = align_by_correlation(powers.transpose(1, 2, 0))
    elif permutation == "direction":
        order = align_by_direction(mixing, frequencies, max_delay)
    else:
        order = align_by_both(powers.transpose(1, 2, 0), mixing, frequencies, max_delay)
    demixer = np.take_along_axis(demixer, order[..., None], 1)

    for _ in range(n_polish):
        output_powers(products, demixer, out=powers)
        for source in _relative(powers).swapaxes(0, 1):
            blur(source, 1)
        demixer = _update(demixer, products, powers)
    demixer = demixer @ whitener
    demixer *= image_gains(demix(demixer, sample), sample[0]).T[..., None]
    return stft.inverse(demix(demixer, spectra), mixture.shape[1])


def _update(demixer: Complex, products: Real, scales: Real) -> Complex:
    """One update, in which points weigh the inverse of their `scales`. Those are overwritten."""
    return iterative_projection(demixer, weighted_covariances(products, np.reciprocal(scales, out=scales)))


def _relative(powers: Real) -> Real:
    """`(frames, sources, bins)` over their means in time, in place and never zero."""
    powers *= 1 / (powers.mean(0) + 1e-20)
    return np.maximum(powers, _LEAST_POWER, out=powers)
