"""ISBS after nonlinear projection: section 4.3 of Huang (2012)."""

from functools import partial
from typing import Annotated

import numpy as np

from sepbench.arrays import Real
from sepbench.dsp.directions import peak_angles, unit_vectors
from sepbench.dsp.stft import FrameLength, Hop
from sepbench.plugin import Iterations, Param, separator
from sepbench_plugins.image.isbs import Bands, separate_images
from sepbench_plugins.masking.masks import Smooth, choose_stft


@separator(min_channels=2, max_channels=2, determined=True, normalise=True)
def nonlinear_projection(
    mixture: Real,
    sample_rate: int,
    n_sources: int,
    rho: Annotated[float, Param("how fast edges fade with their angle from a direction", 0, 1e9)] = 100.0,
    bands: Bands = True,
    smooth: Smooth = True,
    n_iter: Iterations = 30,
    n_fft: FrameLength = None,
    hop: Hop = None,
) -> Real:
    """ISBS on edges that are first projected onto their two main directions.

    The directions are the peaks of eq 4-10. An edge at an angle δ from the nearer one is moved onto it, with
    its length scaled by `exp(-ρ sin²δ)`: eq 4-11, which as printed gives no direction and favours the
    furthest edges. The matrix found from the projected edges unmixes the original spectrograms.

    The thesis's own form is `bands=False, smooth=False`.
    """
    stft = choose_stft(sample_rate, n_fft, hop)
    return separate_images(mixture, stft, n_sources, bands, smooth, n_iter, partial(project, rho=rho))


def project(edges: Real, rho: float) -> Real:
    """Eq 4-11 for `(2, bands, points)`. Signs are dropped, which changes no contrast of ISBS."""
    lengths = np.hypot(*edges)
    angles = (np.arctan2(edges[1], edges[0]) + np.pi / 4) % np.pi - np.pi / 4
    low, high = peak_angles(angles, np.sqrt(lengths), 2).T[..., None]
    nearer = np.where(angles < (low + high) / 2, low, high)
    lengths *= np.exp(-np.minimum(rho * np.sin(angles - nearer) ** 2, 16))
    projected: Real = unit_vectors(nearer).transpose(2, 0, 1) * lengths
    return projected
