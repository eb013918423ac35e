"""The paper's front end: frames of 512 samples at 16 kHz, through 24 triangular Mel filters."""

import numpy as np

from sepbench.arrays import Real
from sepbench.dsp.stft import Stft
from sepbench.saliency.frames import HOP, RATE, frame_count

N_BANDS = 24
_STFT = Stft(2 * HOP, HOP)
_LOWEST = 50  # Hz: above the bins that a DC offset leaks into

# The Mel scale is the logarithm of 700 Hz plus the frequency.
_EDGES = np.geomspace(700 + _LOWEST, 700 + RATE / 2, N_BANDS + 2) - 700
CENTRES = _EDGES[1:-1]
FILTERS = np.array(
    [np.interp(_STFT.frequencies(RATE), _EDGES[band : band + 3], [0, 1, 0]) for band in range(N_BANDS)],
    np.float32,
)
_AVERAGING_FILTERS = FILTERS / FILTERS.sum(axis=1, keepdims=True)


def spectrogram(signal: Real) -> Real:
    """Magnitudes `(frames, 257)`."""
    magnitudes: Real = np.abs(_STFT.forward(signal)).T[: frame_count(len(signal))]
    return magnitudes


def band_means(spectra: Real) -> Real:
    """`(frames, 257)` to `(frames, bands)`. Each filter takes a mean, so that white noise stays flat."""
    means: Real = spectra @ _AVERAGING_FILTERS.T
    return means


def mel_power(signal: Real) -> Real:
    """`(frames, bands)`: the mean power in each band."""
    return band_means(spectrogram(signal) ** 2)


def bands_below(bandwidth: float) -> int:
    """How many bands lie wholly under `bandwidth` Hz."""
    return int(np.count_nonzero(_EDGES[2:].round() <= bandwidth))
