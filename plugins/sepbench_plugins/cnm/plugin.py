"""The `cnm` plugin."""

from typing import Annotated

import numpy as np

from sepbench.arrays import Real
from sepbench.dsp.stft import FrameLength, Hop, Stft
from sepbench.plugin import Iterations, Param, separator
from sepbench_plugins.cnm.directions import Bearings, find_directions
from sepbench_plugins.cnm.points import by_frame, pack, projectors
from sepbench_plugins.cnm.wiener import fit_variances, wiener_images


@separator(min_channels=2, max_channels=8, normalise=True)
def cnm(
    mixture: Real,
    sample_rate: int,
    n_sources: int,
    n_fft: FrameLength = None,
    hop: Hop = None,
    n_iter: Iterations = 10,
    rho: Annotated[float, Param("sharpness of the search for directions", 1, 1e5)] = 300.0,
) -> Real:
    """Complex nonlinear masking: directions from level and phase, then a Wiener filter."""
    stft = Stft.choose(sample_rate, n_fft, hop, seconds=0.064, overlap=4)
    spectra = stft.forward(mixture)
    directions = find_directions(spectra, stft.frequencies(sample_rate), n_sources, rho)
    bearings = Bearings(spectra)
    covariances = projectors(directions) + pack(1e-5 * np.eye(len(mixture))[None, None])
    points, noise = by_frame(spectra), 1e-7 * bearings.power.mean(axis=(0, 1))
    variances = fit_variances(points, covariances, bearings.masks(directions) * bearings.power, noise, n_iter)
    return stft.inverse(wiener_images(points, covariances, variances, noise), mixture.shape[1])
