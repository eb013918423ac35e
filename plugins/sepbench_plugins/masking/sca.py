"""Sparse component analysis of instantaneous mixtures: sections 4.1.1 and 4.3 of Huang (2012)."""

from itertools import combinations
from math import comb
from typing import Annotated, Literal

import numpy as np

from sepbench.arrays import Complex, Real
from sepbench.dsp.directions import kmeans_lines, projection_lines, spread_frames
from sepbench.dsp.stft import FrameLength, Hop
from sepbench.dsp.whitening import whiten
from sepbench.plugin import NotApplicable, Param, separator
from sepbench_plugins.masking.masks import choose_stft

_MAX_FRAMES = 1024
_MAX_POINTS = 4096
_MAX_SUBSETS = 128
_BLOCK_POINTS = 1 << 14


@separator(min_channels=2, normalise=True)
def sca(
    mixture: Real,
    sample_rate: int,
    n_sources: int,
    rng: np.random.Generator,
    directions: Annotated[Literal["npcm", "kmeans"], Param("how mixing columns are found")] = "npcm",
    n_fft: FrameLength = None,
    hop: Hop = None,
) -> Real:
    """Sparse component analysis of instantaneous mixtures, also with more sources than channels.

    The mixing columns are the lines along which the spectra's points gather, found by k-means (section
    4.1.1) or by nonlinear projection (eqs 4-9 and 4-10). With enough channels they are inverted. Otherwise
    each point goes to the sources that explain it with the least ℓ₁ norm (Bofill and Zibulevsky, 2001).
    """
    n_channels, n_samples = mixture.shape
    if (n_subsets := comb(n_sources, n_channels)) > _MAX_SUBSETS:
        raise NotApplicable(
            f"tries at most {_MAX_SUBSETS} sets of sources at each point, but {n_sources} sources "
            f"on {n_channels} channels make {n_subsets}"
        )
    stft = choose_stft(sample_rate, n_fft, hop)
    # Whitening spreads columns that are close together.
    whitened, whitener = whiten(mixture, min(n_sources, n_channels))
    spectra = stft.forward(whitened)
    lines, weights = _single_source_points(spectra)
    if directions == "npcm":
        mixing = projection_lines(lines, weights, n_sources).T
    else:
        mixing = kmeans_lines(lines, weights, n_sources, rng).T
    gains = (np.linalg.pinv(whitener) @ mixing)[0, :, None]
    if n_sources <= n_channels:
        images: Real = gains * np.linalg.pinv(mixing, rcond=1e-4) @ whitened
        return images
    sources = _sparsest(mixing, spectra.reshape(n_channels, -1)).reshape(n_sources, *spectra.shape[1:])
    return gains * stft.inverse(sources, n_samples)


def _single_source_points(spectra: Complex) -> tuple[Real, Real]:
    """Unit vectors `(points, channels)` and weights of strong points, the purest first.

    Where one source sounds alone, a point's real and imaginary parts lie on the same line.
    """
    points = spread_frames(spectra, _MAX_FRAMES).reshape(len(spectra), -1)
    strength = np.abs(points).sum(0)
    n_kept = min(_MAX_POINTS * 4, len(strength))
    points = points[:, np.argpartition(strength, -n_kept)[-n_kept:]]
    turned = points * np.exp(-0.5j * np.angle(np.sum(points * points, axis=0))).astype(np.complex64)
    along, across = np.linalg.norm(turned.real, axis=0) + 1e-20, np.linalg.norm(turned.imag, axis=0)
    purest = np.argsort(across / along / np.sqrt(along))[:_MAX_POINTS]
    return (turned.real / along).T[purest], np.sqrt(along[purest])


def _sparsest(mixing: Real, points: Complex) -> Complex:
    """For each of `(channels, points)`, the exact solution on the columns that gives the least ℓ₁ norm."""
    n_channels, n_sources = mixing.shape
    subsets = np.array(list(combinations(range(n_sources), n_channels)))
    columns = mixing.T[subsets].mT
    # Columns that coincide cannot explain a point, yet their pseudo-inverse would give it a small norm.
    ranks = np.linalg.matrix_rank(columns, tol=1e-4)
    subsets, columns = subsets[ranks == ranks.max()], columns[ranks == ranks.max()]
    inverses = np.linalg.pinv(columns, rcond=1e-4)
    sources = np.zeros((n_sources, points.shape[1]), np.complex64)
    for start in range(0, points.shape[1], _BLOCK_POINTS):
        block = slice(start, start + _BLOCK_POINTS)
        solutions = (inverses @ points[:, block].view(np.float32)).view(np.complex64)
        best = np.abs(solutions).sum(1).argmin(0)
        chosen = np.take_along_axis(solutions, best[None, None], 0)[0]
        np.put_along_axis(sources[:, block], subsets[best].T, chosen, 0)
    return sources
