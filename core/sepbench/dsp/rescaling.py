"""Giving separated sources back the scale and phase that they have at a microphone."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sepbench.dsp.whitening import demix, spatial_covariance

_RIDGE = 1e-9  # identical sources share their image
_MOST_POWER = 8  # of a bin's images together, relative to the reference
_NEGLIGIBLE = 1e-20  # a source this far below another is rounding, and is not scaled up


def project_back(separated: NDArray[Any], reference: NDArray[Any]) -> NDArray[Any]:
    """The images of `separated`, `(sources, bins, frames)`, in one channel `reference`, `(bins, frames)`.

    In each bin the sources are scaled so that their sum is nearest to the reference. For a square
    demixing matrix that is the scaling by its inverse. Where a bin's sources are so alike that this would
    give loud images that cancel, they are held back. Real `(sources, samples)` with `(samples,)` works too.
    """
    if separated.ndim == 2:
        return project_back(separated[:, None], reference[None])[:, 0]
    images: NDArray[Any] = separated * image_gains(separated, reference)[..., None]
    return images


def demixed_images(demixer: NDArray[Any], spectra: NDArray[Any], reference: NDArray[Any]) -> NDArray[Any]:
    """`project_back` of `demix(demixer, spectra)`, with no second copy of the sources."""
    separated = demix(demixer, spectra)
    separated *= image_gains(separated, reference)[..., None]
    return separated


def image_gains(separated: NDArray[Any], reference: NDArray[Any]) -> NDArray[Any]:
    """The factors `(sources, bins)` that `project_back` applies."""
    moments = spatial_covariance(separated, reference[None]).conj()
    gains = _regress(moments, _RIDGE)
    powers = moments.diagonal(axis1=1, axis2=2).real
    cancelling = np.vecdot(np.abs(gains) ** 2, powers[:, :-1]) > _MOST_POWER * powers[:, -1]
    gains[cancelling] = _regress(moments[cancelling], 1 / (4 * _MOST_POWER))
    return gains.T.astype(separated.dtype)


def _regress(moments: NDArray[Any], ridge: float) -> NDArray[Any]:
    """The last variable on the others. Their scaled powers add up to at most `1 / (4 ridge)` of its own."""
    gram, correlation = moments[:, :-1, :-1], moments[:, :-1, -1:]
    powers = gram.diagonal(axis1=1, axis2=2).real
    loading = ridge * powers + _NEGLIGIBLE * powers.max(axis=1, keepdims=True) + np.finfo(np.float32).tiny
    return np.linalg.solve(gram + loading[:, None] * np.eye(gram.shape[1]), correlation)[..., 0]
