"""What the thesis's spectrogram methods share: their transform, and the smoothing and use of masks."""

from collections.abc import Iterable
from typing import Annotated

import numpy as np

from sepbench.arrays import Boolean, Complex, Real
from sepbench.dsp.stft import Stft
from sepbench.plugin import Param

Smooth = Annotated[bool, Param("let neighbouring points share their masks")]

_NEIGHBOUR_WEIGHT = 0.4


def choose_stft(sample_rate: int, n_fft: int | None, hop: int | None) -> Stft:
    """By default, frames of about 64 ms that overlap by three quarters: 1024 and 256 samples at 16 kHz."""
    return Stft.choose(sample_rate, n_fft, hop, seconds=0.064, overlap=4)


def apply_masks(masks: Iterable[Real | Boolean], spectrum: Complex, stft: Stft, n_samples: int) -> Real:
    """The signals `(sources, samples)` that masks cut from one `(bins, frames)`, one at a time."""
    return np.stack([stft.inverse(mask * spectrum, n_samples) for mask in masks])


def median_of_three(values: Real) -> Real:
    """`(sources, bins)` without the outliers of single bins."""
    padded = np.pad(values, ((0, 0), (1, 1)), mode="edge")
    medians: Real = np.sort([padded[:, :-2], padded[:, 1:-1], padded[:, 2:]], axis=0)[1]
    return medians


def share_with_neighbours(masks: Real, strictness: int = 2) -> None:
    """Blur `(sources, bins, frames)` in place, and lower each mask where others hold the points around.

    Two sources together can mimic a third direction at one point, but seldom at nine.
    """
    for mask in masks:
        blur(mask, _NEIGHBOUR_WEIGHT)
    total = blur(masks.sum(0), 1) + 1e-4
    for mask in masks:
        mask *= (blur(mask.copy(), 1) / total) ** strictness


def blur(image: Real, weight: float) -> Real:
    """A mean over three rows and three columns, in place, with this `weight` for each neighbour."""
    for view in (image, image.T):
        neighbours = weight * view
        view[1:] += neighbours[:-1]
        view[:-1] += neighbours[1:]
    image /= (1 + 2 * weight) ** 2
    return image
