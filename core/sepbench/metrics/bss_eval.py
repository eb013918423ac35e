"""BSS Eval v3, with the calls, shapes and conventions of `mir_eval.separation`.

Results are in dB and in the order of the references: estimate `perm[j]` belongs to reference `j`. A silent
source is an error, or NaN for all sources in its frame. With one source, SIR is infinite.
"""

import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sepbench.arrays import Real
from sepbench.errors import InputError
from sepbench.metrics.decomposition import decompose
from sepbench.metrics.inputs import as_pair, frames, is_silent
from sepbench.metrics.matching import best_match

FILTER_LENGTH = 512
_WINDOW, _HOP = 30 * 44100, 15 * 44100


class SourceScores(NamedTuple):
    sdr: Real
    sir: Real
    sar: Real
    perm: NDArray[Any]


class ImageScores(NamedTuple):
    sdr: Real
    isr: Real
    sir: Real
    sar: Real
    perm: NDArray[Any]


def bss_eval_sources(
    reference_sources: ArrayLike, estimated_sources: ArrayLike, compute_permutation: bool = True
) -> SourceScores:
    """Score `(sources, samples)`, forgiving a filter of 512 taps. Each result has shape `(sources,)`."""
    pair = _checked(reference_sources, estimated_sources, images=False)
    return SourceScores(*_whole(*pair, compute_permutation, images=False))


def bss_eval_images(
    reference_sources: ArrayLike, estimated_sources: ArrayLike, compute_permutation: bool = True
) -> ImageScores:
    """Score `(sources, samples, channels)`, where a gain or a filter counts against SDR and ISR."""
    pair = _checked(reference_sources, estimated_sources, images=True)
    return ImageScores(*_whole(*pair, compute_permutation, images=True))


def bss_eval_sources_framewise(
    reference_sources: ArrayLike,
    estimated_sources: ArrayLike,
    window: int = _WINDOW,
    hop: int = _HOP,
    compute_permutation: bool = False,
) -> SourceScores:
    """`bss_eval_sources` in each window. Each result has shape `(sources, frames)`."""
    pair = _checked(reference_sources, estimated_sources, images=False)
    return SourceScores(*_framewise(*pair, window, hop, compute_permutation, images=False))


def bss_eval_images_framewise(
    reference_sources: ArrayLike,
    estimated_sources: ArrayLike,
    window: int = _WINDOW,
    hop: int = _HOP,
    compute_permutation: bool = False,
) -> ImageScores:
    """`bss_eval_images` in each window. Each result has shape `(sources, frames)`."""
    pair = _checked(reference_sources, estimated_sources, images=True)
    return ImageScores(*_framewise(*pair, window, hop, compute_permutation, images=True))


def validate(reference_sources: ArrayLike, estimated_sources: ArrayLike) -> None:
    """Raise `InputError` unless the two can be scored."""
    _checked(reference_sources, estimated_sources, images=True)


def evaluate(
    reference_sources: ArrayLike,
    estimated_sources: ArrayLike,
    *,
    window: int = _WINDOW,
    hop: int = _HOP,
    compute_permutation: bool | None = None,
) -> dict[str, list[Any]]:
    """The results of all four functions, under mir_eval's keys. Multichannel input has only image scores."""
    pair = reference_sources, estimated_sources
    permute = compute_permutation is None or compute_permutation
    results: dict[str, ImageScores | SourceScores] = {
        "Images": bss_eval_images(*pair, permute),
        "Images Frames": bss_eval_images_framewise(*pair, window, hop, bool(compute_permutation)),
    }
    if np.ndim(reference_sources) < 3:
        results["Sources Frames"] = bss_eval_sources_framewise(*pair, window, hop, bool(compute_permutation))
        results["Sources"] = bss_eval_sources(*pair, permute)
    titles = {
        "sdr": "Source to Distortion",
        "isr": "Image to Spatial",
        "sir": "Source to Interference",
        "sar": "Source to Artifact",
        "perm": "Source permutation",
    }
    return {
        f"{variant} - {titles[field]}": values.tolist()
        for variant, scores in results.items()
        for field, values in scores._asdict().items()
    }


def _checked(references: ArrayLike, estimates: ArrayLike, images: bool) -> tuple[Real, Real]:
    pair = as_pair(references, estimates, images=images)
    if pair[0].size == 0:
        warnings.warn("the references and estimates are empty, and so are the scores", stacklevel=3)
        return pair
    for name, sources in zip(("reference", "estimate"), pair, strict=True):
        if (silent := is_silent(sources)).any():
            raise InputError(
                f"{name} {silent.argmax() + 1} is silent (all zeros). sepbench.score can score the others"
            )
    return pair


def _whole(references: Real, estimates: Real, permute: bool, images: bool) -> list[NDArray[Any]]:
    if references.size == 0:
        return [np.array([]) for _ in range(5 if images else 4)]
    parts = decompose(references, estimates, FILTER_LENGTH)
    sources = np.arange(len(references))
    perm = best_match(parts.sir) if permute else sources
    first = (parts.image_sdr, parts.isr) if images else (parts.sdr,)
    return [*(ratios[sources, perm] for ratios in (*first, parts.sir, parts.sar)), perm]


def _framewise(
    references: Real, estimates: Real, window: int, hop: int, permute: bool, images: bool
) -> list[NDArray[Any]]:
    windows = frames(references.shape[-1], window, hop)
    if len(windows) < 2 or references.size == 0:
        scores = _whole(references, estimates, permute, images)
        return [values[:, None] for values in scores] if references.size else scores
    results = np.full((5 if images else 4, len(references), len(windows)), np.nan)
    for index, frame in enumerate(windows):
        pair = references[..., frame], estimates[..., frame]
        if not any(is_silent(sources).any() for sources in pair):
            results[..., index] = _whole(*pair, permute, images)
    return list(results)
