"""The centre-surround model of Kayser et al. (2005), as section 1.1 of Chen and Xia outlines it."""

from itertools import combinations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sepbench.arrays import Real
from sepbench.saliency import detector
from sepbench.saliency.frames import smooth, unit_peak
from sepbench.saliency.mel import mel_power

_SCALES = (1, 2, 4, 8)  # in frames, and in bands
_NEIGHBOURHOOD = 63  # frames: peaks compete within a second
_FLOOR = 1e-10


@detector()
def kayser(clip: Real) -> Real:
    """Centre-surround contrast of intensity, frequency and time, whatever the class attended to."""
    spectrogram = np.log(mel_power(unit_peak(clip)) + _FLOOR)
    spectrogram[0] = spectrogram[:2].max(axis=0)  # half of it is padding, which would make the next an onset
    pyramids = zip(*(_features(spectrogram, scale) for scale in _SCALES), strict=True)
    saliency_map = sum(
        _promote_lone_peaks(np.maximum(centre - surround, 0))
        for pyramid in pyramids
        for centre, surround in combinations(pyramid, 2)
    )
    curve: Real = np.max(saliency_map, axis=1)
    return curve


def _features(spectrogram: Real, scale: int) -> tuple[Real, Real, Real]:
    """Intensity, its excess over the bands on both sides, and its excess over the moment before."""
    width = 2 * scale + 1
    intensity = smooth(smooth(spectrogram, width).T, width).T
    padded = np.pad(intensity, ((2 * scale, 0), (2 * scale, 2 * scale)), mode="edge")
    sidebands = (padded[2 * scale :, : -4 * scale] + padded[2 * scale :, 4 * scale :]) / 2
    before = padded[: -2 * scale, 2 * scale : -2 * scale]
    return intensity, intensity - sidebands, intensity - before


def _promote_lone_peaks(contrast: Real) -> Real:
    """A map with one strong peak keeps its height, and a map with many like peaks is suppressed."""
    peaks = contrast.max(axis=1)
    highest = sliding_window_view(np.pad(peaks, _NEIGHBOURHOOD // 2), _NEIGHBOURHOOD).max(axis=1)
    loneliness = 1 - smooth(peaks, _NEIGHBOURHOOD) / (highest + _FLOOR)
    promoted: Real = contrast * loneliness[:, None]
    return promoted
