"""Giving separated sources back the scale and phase that they have at a microphone."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sepbench.dsp.whitening import spatial_covariance

_RIDGE = 1e-9  # lets silent and identical sources through the solver


def project_back(separated: NDArray[Any], reference: NDArray[Any]) -> NDArray[Any]:
    """The images of `separated`, `(sources, bins, frames)`, in one channel `reference`, `(bins, frames)`.

    In each bin the sources are scaled so that their sum is nearest to the reference. For a square
    demixing matrix that is the scaling by its inverse. Real `(sources, samples)` with `(samples,)` works too.
    """
    if separated.ndim == 2:
        return project_back(separated[:, None], reference[None])[:, 0]
    images: NDArray[Any] = separated * image_gains(separated, reference)[..., None]
    return images


def image_gains(separated: NDArray[Any], reference: NDArray[Any]) -> NDArray[Any]:
    """The factors `(sources, bins)` that `project_back` applies."""
    gram = spatial_covariance(separated).conj()
    powers = gram.diagonal(axis1=1, axis2=2).real
    gram += np.eye(len(separated)) * np.where(powers > 0, _RIDGE * powers, 1)[:, None]
    correlation = np.vecdot(separated, reference).T / separated.shape[-1]
    return np.linalg.solve(gram, correlation[..., None])[..., 0].T.astype(separated.dtype)
