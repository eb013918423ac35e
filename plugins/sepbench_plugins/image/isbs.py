"""Iterative sparse blind separation (Souidene et al., 2007) of spectrograms: chapter 3 of Huang (2012)."""

from collections.abc import Callable
from typing import Annotated

import numpy as np

from sepbench.arrays import Real
from sepbench.dsp.directions import unit_vectors
from sepbench.dsp.permutation import align_by_correlation, reorder
from sepbench.dsp.stft import FrameLength, Hop, Stft
from sepbench.dsp.whitening import demix, whiten
from sepbench.plugin import Iterations, Param, separator
from sepbench_plugins.ica.fastica import fit_rotations
from sepbench_plugins.image.edges import BAND_BINS, all_edges, ridge_edges
from sepbench_plugins.masking.masks import (
    Smooth,
    apply_masks,
    choose_stft,
    median_of_three,
    share_with_neighbours,
)

Bands = Annotated[bool, Param("a matrix for each narrow band, instead of one for the whole image")]

_FASTICA_ITERATIONS = 10
_FIRST_STEP = 0.5
_TINY = 1e-20


@separator(min_channels=2, max_channels=2, determined=True, normalise=True)
def isbs(
    mixture: Real,
    sample_rate: int,
    n_sources: int,
    bands: Bands = True,
    smooth: Smooth = True,
    n_iter: Iterations = 30,
    n_fft: FrameLength = None,
    hop: Hop = None,
) -> Real:
    """Image separation of two magnitude spectrograms, by making their edges sparse.

    The Laplacians (eq 3-4) are whitened and rotated by FastICA (section 3.4). Eqs 3-9 and 3-16 then lower
    the outputs' ℓ₁ norms, since no rotation of white data changes the ℓ₂ norm of eqs 3-6 and 3-7. The
    matrix unmixes the magnitudes (eq 3-2), which take the phase of channel 0.

    The thesis's own form is `bands=False, smooth=False`.
    """
    stft = choose_stft(sample_rate, n_fft, hop)
    return separate_images(mixture, stft, n_sources, bands, smooth, n_iter, lambda edges: edges)


def separate_images(
    mixture: Real,
    stft: Stft,
    n_sources: int,
    bands: bool,
    smooth: bool,
    n_iter: int,
    prepare: Callable[[Real], Real],
) -> Real:
    """`isbs`, with its edges `(2, bands, points)` passed through `prepare`."""
    if n_sources == 1:
        return mixture[:1]
    spectra = stft.forward(mixture)
    magnitudes, target = np.abs(spectra), spectra[0].copy()
    del spectra
    edges = prepare(ridge_edges(magnitudes) if bands else all_edges(magnitudes))
    angles = median_of_three(_source_angles(edges, n_iter).T)
    angles = np.repeat(angles, BAND_BINS if bands else len(target), axis=1)[:, : len(target)]
    masks = _shares(magnitudes, angles)
    del magnitudes
    if bands:
        by_angle = np.tile(np.arange(2), (len(target), 1))
        masks = reorder(masks, align_by_correlation(np.square(masks), start=by_angle))
    if smooth:
        share_with_neighbours(masks, strictness=1)
    return apply_masks(masks, target, stft, mixture.shape[1])


def _source_angles(edges: Real, n_iter: int) -> Real:
    """The directions of each band's mixing columns, ascending from 0 to π/2: `(bands, 2)`."""
    whitened, whitener = whiten(edges)
    start = np.tile(np.eye(2), (len(whitener), 1, 1))
    demixer = fit_rotations(whitened, start, _FASTICA_ITERATIONS).astype(np.float32)
    points = np.ascontiguousarray(whitened.swapaxes(0, 1))
    for step in np.linspace(_FIRST_STEP, 0, n_iter, endpoint=False, dtype=np.float32):
        outputs = demixer @ points
        products = np.vecdot(np.sign(outputs)[:, :, None], outputs[:, None])  # eq 3-13
        # Dividing by each output's size lets one step suit every band. The diagonal would only rescale.
        relative = products / (products.diagonal(axis1=1, axis2=2)[:, None] + _TINY)
        demixer -= step * (relative * (1 - np.eye(2, dtype=np.float32))) @ demixer
    # A source's column is at right angles to the row that cancels it.
    rows = demixer @ whitener
    angles = (np.arctan2(rows[..., 0], -rows[..., 1]) + np.pi / 4) % np.pi - np.pi / 4
    return np.sort(np.clip(angles, 0, np.pi / 2))


def _shares(magnitudes: Real, angles: Real) -> Real:
    """Eq 3-2 for columns at `(2, bins)`, as each source's share of channel 0: `(2, bins, frames)`."""
    (cos_low, sin_low), (cos_high, sin_high) = unit_vectors(angles).transpose(0, 2, 1)
    # The inverse without its determinant, which the shares do not need, and which may be zero.
    demixer = np.array([[sin_high, -cos_high] * cos_low, [-sin_low, cos_low] * cos_high])
    shares: Real = np.maximum(demix(demixer.transpose(2, 0, 1), magnitudes), _TINY)
    shares /= shares.sum(0)
    np.maximum(shares, 1e-6, out=shares)  # powers of anything smaller are slow denormal numbers
    return shares
