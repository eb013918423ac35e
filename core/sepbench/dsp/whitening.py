"""Principal component whitening, bin by bin."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sepbench.errors import InputError

# A component this far below its bin's strongest is float32 rounding: a dead or duplicated channel.
_LEAST_POWER_RATIO = 1e-12
_BLOCK_VALUES = 1 << 15


class Whitened(NamedTuple):
    spectra: NDArray[Any]  # (components, bins, frames), the strongest first
    matrix: NDArray[Any]  # (bins, components, channels)


def whiten(spectra: NDArray[Any], n_components: int | None = None) -> Whitened:
    """The principal components of `(channels, bins, frames)`, each with a mean power of 1 in each bin.

    Real data stays real, and `(channels, samples)` is one bin without its axis. The mean is not removed.
    A component that the data lacks is zero, as is its row of the matrix.
    """
    if spectra.ndim == 2:
        components, matrix = whiten(spectra[:, None], n_components)
        return Whitened(components[:, 0], matrix[0])
    if n_components is not None and not 1 <= n_components <= len(spectra):
        raise InputError(f"n_components must be from 1 to the {len(spectra)} channels, got {n_components}")
    powers, directions = np.linalg.eigh(spatial_covariance(spectra))
    powers, directions = powers[:, ::-1][:, :n_components], directions[..., ::-1][..., :n_components]
    least = np.maximum(_LEAST_POWER_RATIO * powers[:, :1], np.finfo(spectra.dtype).tiny)
    gains = np.where(powers > least, powers, np.inf) ** -0.5
    matrix = (gains[..., None] * directions.conj().mT).astype(spectra.dtype, order="C")
    return Whitened(demix(matrix, spectra), matrix)


def spatial_covariance(*groups: NDArray[Any]) -> NDArray[Any]:
    """Each bin's mean of `x xᴴ`, as `(bins, channels, channels)`, over the channels of all `groups`.

    It is summed in double precision: at low frequencies close microphones differ by very little.
    """
    _, n_bins, n_frames = groups[0].shape
    n_channels = sum(map(len, groups))
    covariance = np.empty((n_bins, n_channels, n_channels), np.result_type(*groups, np.float64))
    step = max(1, _BLOCK_VALUES // (n_channels * n_frames))
    for start in range(0, n_bins, step):
        bins = slice(start, start + step)
        block = np.concatenate([group[:, bins] for group in groups], dtype=covariance.dtype).swapaxes(0, 1)
        np.vecdot(block[:, None], block[:, :, None], out=covariance[bins])
    covariance /= n_frames
    return covariance


def demix(matrix: NDArray[Any], spectra: NDArray[Any]) -> NDArray[Any]:
    """`(bins, outputs, channels)` applied to `(channels, bins, frames)`: `(outputs, bins, frames)`."""
    outputs = np.empty((matrix.shape[1], *spectra.shape[1:]), spectra.dtype)
    np.matmul(np.ascontiguousarray(matrix, spectra.dtype), spectra.swapaxes(0, 1), out=outputs.swapaxes(0, 1))
    return outputs
