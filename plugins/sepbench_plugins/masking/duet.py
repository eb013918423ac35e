"""DUET (Jourjine, Rickard and Yilmaz, 2000), from section 4.1.2 of Huang (2012).

A point `(x₁, x₂)`, or a mixing column, is held as the three real numbers of its *pose*: `|x₁|² - |x₂|²` and
the two parts of `2 x₂ x₁*`. The greater the dot product of two poses, the nearer their directions.
"""

from typing import Annotated

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sepbench.arrays import Complex, Integer, Real
from sepbench.dsp.delays import find_delays, longest_delay, point_delays
from sepbench.dsp.directions import row_histograms, spread_frames
from sepbench.dsp.permutation import align_by_correlation
from sepbench.dsp.stft import FrameLength, Hop
from sepbench.plugin import Param, separator
from sepbench_plugins.masking.masks import apply_masks, blur, choose_stft

_MAX_FRAMES = 512
_ANGLE_CELLS, _DELAY_CELLS = 35, 65
_SPARE_PEAKS = 6
_BAND_REACH = 4  # bins on each side
_BLOCK_POINTS = 1 << 16
_TINY = 1e-20


@separator(min_channels=2, max_channels=2, normalise=True)
def duet(
    mixture: Real,
    sample_rate: int,
    n_sources: int,
    geometry: Real | None,
    n_iter: Annotated[int, Param("times that the sources are refitted, band by band", 0, 100_000)] = 8,
    n_fft: FrameLength = None,
    hop: Hop = None,
) -> Real:
    """Binary masks from a histogram of attenuations and delays between two channels.

    Each point gives an attenuation and a delay (eq 4-5, with the sign of the delay corrected), and each
    source is a peak of their histogram. A point of channel 0 goes to the source whose column of eq 4-3 is
    nearest (eqs 4-6 and 4-7). A head's attenuation and delay change with frequency, so the columns are first
    refitted to their points in each band. The thesis's own form is `n_iter=0`.
    """
    stft = choose_stft(sample_rate, n_fft, hop)
    spectra, frequencies = stft.forward(mixture), stft.frequencies(sample_rate)
    sample = spread_frames(spectra, _MAX_FRAMES)
    # Phases wrap above half the period of the longest delay, so the histogram stops short of that.
    rough = find_delays(spread_frames(sample, 128), frequencies, n_sources, longest_delay(geometry))
    max_delay = max(1.3 * np.abs(rough).max(), 1 / sample_rate)
    low = slice(1, max(np.searchsorted(frequencies, 0.4 / max_delay), 2))
    angles, delays = _histogram_peaks(sample[:, low], frequencies[low], max_delay, n_sources + _SPARE_PEAKS)

    turns = np.exp(-2j * np.pi * frequencies[:, None] * delays)
    columns = _unit_poses(np.cos(2 * angles), np.sin(2 * angles) * turns)
    poses = _poses(sample / np.sqrt(np.abs(sample).sum(0) + _TINY))  # loud points count less than their power
    chosen = _best_explanation(columns[low] @ poses[low], n_sources)
    columns = columns[:, chosen]
    if n_iter:
        columns = _refit(columns, poses, turns[:, chosen], n_iter)

    step = max(1, _BLOCK_POINTS // spectra.shape[-1])
    blocks = [slice(start, start + step) for start in range(0, len(columns), step)]
    owners = np.concatenate([_owners(columns[block] @ _poses(spectra[:, block])) for block in blocks])
    return apply_masks((owners == k for k in range(n_sources)), spectra[0], stft, mixture.shape[1])


def _histogram_peaks(
    spectra: Complex, frequencies: Real, max_delay: float, n_peaks: int
) -> tuple[Real, Real]:
    """The arctangents of the attenuations, and the delays, of the highest peaks."""
    angle_step, delay_step = np.pi / 2 / (_ANGLE_CELLS - 1), 2 * max_delay / (_DELAY_CELLS - 1)
    first, second = np.abs(spectra)
    rows = np.rint(np.arctan2(second, first) / angle_step)
    places = np.rint((point_delays(spectra[0], spectra[1], frequencies) + max_delay) / delay_step)
    inside = np.clip(places, 0, _DELAY_CELLS - 1)
    cells = (rows * _DELAY_CELLS + inside).astype(np.intp).reshape(1, -1)
    histogram = row_histograms(
        cells, np.sqrt(first + second) * (places == inside), _ANGLE_CELLS * _DELAY_CELLS
    )
    histogram = blur(histogram.reshape(_ANGLE_CELLS, _DELAY_CELLS), 0.5)
    histogram *= histogram == sliding_window_view(np.pad(histogram, 1), (3, 3)).max((2, 3))
    rows, places = np.divmod(np.argsort(-histogram.ravel(), kind="stable")[:n_peaks], _DELAY_CELLS)
    return rows * angle_step, places * delay_step - max_delay


def _best_explanation(nearness: Real, n_sources: int) -> list[int]:
    """Of `(bins, peaks, frames)`, the highest peak, then each time the one that explains most of the rest.

    Height alone would not do: a head spreads one source over several peaks.
    """
    chosen = [0]
    while len(chosen) < n_sources:
        so_far = nearness[:, chosen].max(1, keepdims=True)
        chosen.append(int(np.maximum(nearness - so_far, 0).sum((0, 2)).argmax()))
    return chosen


def _refit(columns: Real, poses: Real, turns: Complex, n_iter: int) -> Real:
    """K-means over a band around each bin, whose phases each source's delay lines up by its `turns`."""
    sources = np.arange(columns.shape[1], dtype=np.uint8)[:, None]
    for _ in range(n_iter):
        members = (_owners(columns @ poses)[:, None] == sources).astype(np.float32)
        imbalance, real, imaginary = np.vecdot(members[:, :, None], poses[:, None]).transpose(2, 0, 1)
        sums = np.pad([imbalance, (real + 1j * imaginary) / turns], ((0, 0), (_BAND_REACH,) * 2, (0, 0)))
        imbalance, cross = np.sum([sums[:, k : k + len(turns)] for k in range(2 * _BAND_REACH + 1)], axis=0)
        columns = _unit_poses(imbalance.real, cross * turns)
    # Where the delay drifts by half a period, two sources exchange their columns.
    lengths = np.sqrt(np.square(poses).sum(1, keepdims=True))
    distances = np.maximum(lengths - columns @ poses, 0) + 1e-6
    return np.take_along_axis(columns, align_by_correlation(1 / distances.swapaxes(0, 1))[..., None], 1)


def _poses(spectra: Complex) -> Real:
    """`(2, bins, frames)` as `(bins, 3, frames)`."""
    powers, cross = np.square(np.abs(spectra)), 2 * spectra[1] * spectra[0].conj()
    return np.stack([powers[0] - powers[1], cross.real, cross.imag], axis=1)


def _unit_poses(imbalance: Real, cross: Complex) -> Real:
    """`(bins, sources, 3)`."""
    poses = np.stack(np.broadcast_arrays(imbalance, cross.real, cross.imag), axis=-1)
    unit: Real = (poses / (np.linalg.norm(poses, axis=-1, keepdims=True) + _TINY)).astype(np.float32)
    return unit


def _owners(nearness: Real) -> Integer:
    """`nearness.argmax(1)` for `(bins, sources, frames)`, which NumPy is slow to find along a short axis."""
    best, *others = nearness.swapaxes(0, 1)
    owners = np.zeros(best.shape, np.uint8)
    for source, each in enumerate(others, 1):
        np.maximum(owners, (each > best) * np.uint8(source), out=owners)
        best = np.maximum(best, each)
    return owners
