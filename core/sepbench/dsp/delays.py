"""Delays between channels, and the directions that they imply.

A delay is in seconds and is positive where a channel hears the sound after channel 0.
"""

import numpy as np

from sepbench.arrays import Complex, Integer, Real
from sepbench.dsp.directions import row_histograms, spread_frames

SPEED_OF_SOUND = 343.0  # m/s
DEFAULT_MAX_DELAY = 1e-3  # a head, or microphones 34 cm apart

_PHASE_CELLS = 128  # a power of two
_CONCENTRATION = 20.0  # points within about 0.3 rad of a delay's phase vote for it
_STEPS_PER_SAMPLE = 8
_MAX_FRAMES = 512


def longest_delay(geometry: Real | None) -> float:
    """A bound on any source's delay, given microphone positions `(channels, 3)` or none."""
    if geometry is None:
        return DEFAULT_MAX_DELAY
    # Around a head, low frequencies take half as long again as the straight line.
    return 1.6 * float(np.linalg.norm(geometry - geometry[0], axis=1).max()) / SPEED_OF_SOUND


def steering_vectors(delays: Real, frequencies: Real) -> Complex:
    """Delays `(sources, channels)` as unit-modulus mixing matrices `(bins, channels, sources)`."""
    return np.exp(-2j * np.pi * frequencies[:, None, None] * delays.T).astype(np.complex64)


def point_delays(first: Complex, second: Complex, frequencies: Real) -> Real:
    """How long `second` lags `first` at each point of `(..., bins, frames)`: zero at 0 Hz.

    A delay of more than half a bin's period is aliased to a shorter one.
    """
    per_radian = np.divide(1, 2 * np.pi * frequencies, out=np.zeros(len(frequencies)), where=frequencies > 0)
    delays: Real = np.angle(first * second.conj()) * per_radian[:, None].astype(np.float32)
    return delays


def azimuths(delays: Real, geometry: Real) -> Real:
    """Degrees to the right, for far sources in the horizontal plane with delays `(..., channels)`.

    Microphones on a line cannot tell its two sides apart, and give the side that is ahead.
    """
    offsets = (geometry - geometry[0])[:, :2].astype(np.float64)
    _, extents, axes = np.linalg.svd(offsets)
    towards = -SPEED_OF_SOUND * delays @ np.linalg.pinv(offsets, rcond=1e-3).T
    if len(extents) < 2 or extents[1] <= 1e-3 * extents[0]:
        across = axes[1] if axes[1, 1] >= 0 else -axes[1]
        towards = towards + np.sqrt(np.maximum(1 - np.sum(towards**2, -1, keepdims=True), 0)) * across
    degrees: Real = np.degrees(np.arctan2(towards[..., 0], towards[..., 1]))
    return degrees


def fit_delays(cross: Complex, frequencies: Real, max_delay: float = DEFAULT_MAX_DELAY) -> Real:
    """The delay that best explains each cross-spectrum `(..., bins)`, of a channel with channel 0.

    `cross` is `x * conj(x0)` over all the bins of a transform, and its modulus weights them.
    """
    n_lags = 2 * (len(frequencies) - 1) * _STEPS_PER_SAMPLE
    delays = _candidate_delays(frequencies, max_delay)
    lags = np.rint(delays * n_lags * frequencies[1]).astype(np.intp)
    best: Real = delays[np.fft.irfft(cross, n_lags)[..., lags].argmax(-1)]
    return best


def find_delays(
    spectra: Complex, frequencies: Real, n_sources: int, max_delay: float = DEFAULT_MAX_DELAY
) -> Real:
    """The delays `(sources, channels)` of the sources in `(channels, bins, frames)`, strongest first.

    Each point votes for every delay that predicts its phase, so aliased bins count too. The points
    that a source explains lose their vote before the next is sought.
    """
    spectra = spread_frames(spectra, _MAX_FRAMES)
    cross = spectra[:1] * spectra.conj()
    cells = _phase_cells(np.angle(cross))
    votes = np.abs(cross).sum(0) ** 0.125
    candidates = _candidate_delays(frequencies, max_delay)
    predicted = _phase_cells(2 * np.pi * np.outer(frequencies, candidates))
    phases = np.arange(_PHASE_CELLS) * (2 * np.pi / _PHASE_CELLS)
    nearness = np.exp(_CONCENTRATION * (np.cos(phases - phases[:, None]) - 1)).astype(np.float32)
    # The channel that is least like channel 0 tells sources apart best, so it chooses first.
    channels = 1 + np.argsort([-np.sum(np.abs(each) - each.real) for each in cross[1:]])
    delays = np.zeros((n_sources, len(spectra)))
    for source in delays:
        explained = np.ones_like(votes)
        for channel in channels:
            density = row_histograms(cells[channel], votes * explained, _PHASE_CELLS) @ nearness
            best = np.take_along_axis(density, predicted, 1).sum(0).argmax()
            source[channel] = candidates[best]
            explained *= np.take_along_axis(nearness[predicted[:, best]], cells[channel], 1)
        votes = votes * (1 - explained ** (0.5 / max(len(channels), 1)))
    return delays


def _candidate_delays(frequencies: Real, max_delay: float) -> Real:
    """Delays that a frame can hold, nearest to zero first so that a tie gives zero."""
    step = 1 / (2 * frequencies[-1] * _STEPS_PER_SAMPLE)
    reach = int(min(max_delay, 0.25 / frequencies[1]) / step)
    steps = np.arange(-reach, reach + 1)
    delays: Real = steps[np.argsort(np.abs(steps), kind="stable")] * step
    return delays


def _phase_cells(phases: Real) -> Integer:
    cells: Integer = np.rint(phases * (_PHASE_CELLS / (2 * np.pi))).astype(np.intp) & (_PHASE_CELLS - 1)
    return cells
