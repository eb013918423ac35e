"""Linear filters that separate, fitted to rough estimates of the sources.

Filters are `(sources, channels, taps)` with lag zero at `taps // 2`, and give each source at channel 0.
"""

import numpy as np
import scipy.fft

from sepbench.arrays import Complex, Real
from sepbench.dsp.covariances import outer_products, output_powers, weighted_covariances
from sepbench.dsp.projection import iterative_projection
from sepbench.dsp.rescaling import image_gains
from sepbench.dsp.stft import Stft
from sepbench.dsp.whitening import demix, whiten
from sepbench_plugins.cnm.points import TINY, blur, by_frame, power

_SWEEPS = 4


def fit_demixer(mixture: Real, estimates: Real, stft: Stft, n_rounds: int, floor: float) -> Complex:
    """`(bins, sources, channels)` by iterative projection, with each source's local power as its variance.

    The first round takes that power from `estimates`, which also fix the order of the sources in every
    bin, and later rounds from the demixer's own outputs. No variance is below `floor` times its bin's mean.
    """
    spectra = stft.forward(mixture)
    whitened, whitening = whiten(spectra)
    products = outer_products(whitened)
    rough = stft.forward(estimates)
    rough /= np.sqrt(power(rough).mean(axis=-1, keepdims=True) + TINY)
    demixer = rough.swapaxes(0, 1) @ whitened.conj().transpose(1, 2, 0) / np.float32(rough.shape[-1])
    powers = power(by_frame(rough))
    for _ in range(n_rounds):
        variances = blur(blur(powers, 1 / 3, 1 / 6), 1 / 3, 0)
        covariances = weighted_covariances(products, 1 / (variances + floor * powers.mean(axis=0) + 1e-12))
        for _ in range(_SWEEPS):
            demixer = iterative_projection(demixer, covariances)
        powers = output_powers(products, demixer)
    gains = image_gains(demix(demixer, whitened), spectra[0])
    return gains.T[..., None] * demixer @ whitening


def as_filters(demixer: Complex, stft: Stft) -> Real:
    """The filters that `demixer` amounts to between a transform and its inverse, without the aliasing."""
    taper = scipy.fft.irfft(power(scipy.fft.rfft(stft.window, 2 * stft.n_fft)))
    periodic = np.tile(scipy.fft.irfft(demixer.transpose(1, 2, 0), stft.n_fft), 2)
    return periodic * scipy.fft.fftshift(taper / taper[0])


def resized(filters: Real, n_taps: int) -> Real:
    """`filters` cut or padded to `n_taps` around lag zero."""
    kept = min(n_taps, filters.shape[-1]) // 2
    old, new = filters.shape[-1] // 2, n_taps // 2
    result = np.zeros((*filters.shape[:-1], n_taps), np.float32)
    result[..., new - kept : new + kept] = filters[..., old - kept : old + kept]
    return result


def average(several: list[Real]) -> Real:
    """The mean of filters of any lengths. Their errors differ, and partly cancel."""
    n_taps = max(filters.shape[-1] for filters in several)
    return np.mean([resized(filters, n_taps) for filters in several], axis=0)


def convolve(filters: Real, mixture: Real) -> Real:
    """`(sources, samples)`, aligned with `mixture`."""
    n_samples, n_taps = mixture.shape[1], filters.shape[-1]
    size = min(scipy.fft.next_fast_len(n + n_taps, real=True) for n in (n_samples, max(3 * n_taps, 8192)))
    responses = scipy.fft.rfft(filters, size)
    outputs = np.zeros((len(filters), n_samples + size), np.float32)
    for start in range(0, n_samples, size - n_taps):
        spectra = scipy.fft.rfft(mixture[:, start : start + size - n_taps], size)
        outputs[:, start : start + size] += scipy.fft.irfft((responses * spectra).sum(axis=1), size)
    return outputs[:, n_taps // 2 : n_taps // 2 + n_samples]


def refine(mixture: Real, estimates: Real, stft: Stft) -> Real:
    """Filters for free field. Frames of the given length and of twice that each start from the last."""
    short = as_filters(fit_demixer(mixture, estimates, stft, 3, 1e-5), stft)
    doubled = Stft(2 * stft.n_fft, 2 * stft.hop)
    long = as_filters(fit_demixer(mixture, convolve(short, mixture), doubled, 2, 1e-5), doubled)
    return average([short, long])
