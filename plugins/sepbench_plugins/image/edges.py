"""The edges of two magnitude spectrograms, as points in a plane."""

import numpy as np

from sepbench.arrays import Real
from sepbench.dsp.directions import spread_frames

BAND_BINS = 2

_MAX_FRAMES = 512
_RIDGE_SHARE = 0.3
_STRAY_PENALTY = 4.0
_TINY = 1e-20


def all_edges(magnitudes: Real) -> Real:
    """The Laplacians of `(2, bins, frames)` as one band: `(2, 1, points)`."""
    return _laplacians(magnitudes).reshape(2, 1, -1)


def ridge_edges(magnitudes: Real) -> Real:
    """The strongest edges in each band of `BAND_BINS` that one source is likely to own: `(2, bands, points)`.

    Magnitudes add only where one source dominates. That is on a ridge, such as a harmonic, whose edge
    has the same level difference as the point itself.
    """
    edges, centres = -_laplacians(magnitudes), spread_frames(magnitudes, _MAX_FRAMES)
    stray = np.abs(edges[0] * centres[1] - edges[1] * centres[0]) / (centres.sum(0) + _TINY)
    lengths = np.abs(edges).sum(0) + _TINY
    usual = stray.sum(1, keepdims=True) / lengths.sum(1, keepdims=True) + 1e-9
    edges *= (edges > 0).all(0) / (1 + np.square(_STRAY_PENALTY * stray / lengths / usual))
    edges = np.pad(edges, ((0, 0), (0, -edges.shape[1] % BAND_BINS), (0, 0)))
    edges = edges.reshape(2, -1, BAND_BINS * edges.shape[-1])
    n_kept = int(np.ceil(_RIDGE_SHARE * edges.shape[-1]))
    return np.take_along_axis(edges, np.argsort(edges.sum(0))[None, :, -n_kept:], 2)


def _laplacians(magnitudes: Real) -> Real:
    """Eq 3-4 at the frames that `spread_frames` picks. Borders repeat."""
    last = magnitudes.shape[-1] - 1
    frames = spread_frames(np.arange(last + 1), _MAX_FRAMES)
    centres = np.pad(spread_frames(magnitudes, _MAX_FRAMES), ((0, 0), (1, 1), (0, 0)), mode="edge")
    earlier, later = (magnitudes.take(np.clip(frames + step, 0, last), axis=-1) for step in (-1, 1))
    edges: Real = centres[:, :-2] + centres[:, 2:] + earlier + later - 4 * centres[:, 1:-1]
    return edges
