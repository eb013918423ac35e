"""Recordings of any length: one model is fitted to excerpts, and then applied a block at a time.

As every block goes through the same model, sources cannot change places midway. The recording is touched only
by `mixture[:, start:stop]` and `mixture.shape`, so it may be a memory map or a reader of a file.
"""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from sepbench.arrays import Real
from sepbench.dsp.covariances import outer_products
from sepbench.dsp.stft import Stft
from sepbench_plugins.auto.model import fit_model
from sepbench_plugins.cnm.points import TINY, trace

_EXCERPT_SECONDS = 3
_MAX_EXCERPTS = 10
_MIN_EXCERPTS = 4
_BLOCK_SECONDS = 15
_MARGIN_SECONDS = 1.0  # beyond the reach of the filters
_FADE_SECONDS = 0.01
_WORKING_VALUES = 1 << 22  # samples times squared channels, to which working memory is proportional
_SURVEY_SECONDS = 0.016
_SURVEY_CHANNELS = 4
_AUDIBLE = 1e-3  # of the power of a loud excerpt


class Recording(Protocol):
    """Float32 `(channels, samples)`."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, index: tuple[slice, slice], /) -> Real: ...


def separate_blocks(mixture: Recording, sample_rate: int, n_sources: int) -> Iterator[Real]:
    """Consecutive stretches `(sources, samples)` of the estimates, which together are as long as `mixture`."""
    n_channels, n_samples = mixture.shape
    affordable = _WORKING_VALUES // (n_channels * max(n_channels, n_sources))
    sample = _sample(mixture, sample_rate, affordable)
    level = np.float32(np.sqrt(np.square(sample, dtype=np.float64).mean()))
    model = fit_model(sample / level, sample_rate, n_sources) if level >= np.finfo(np.float32).tiny else None
    margin = int(_MARGIN_SECONDS * sample_rate)
    step = max(min(_BLOCK_SECONDS * sample_rate, affordable), 4 * margin)
    for start in range(0, n_samples, step):
        stop, first = min(start + step, n_samples), max(start - margin, 0)
        if model is None:
            yield np.zeros((n_sources, stop - start), np.float32)
        else:
            yield model(mixture[:, first : stop + margin] / level)[:, start - first : stop - first] * level


def _sample(mixture: Recording, sample_rate: int, affordable: int) -> Real:
    """All of a short recording, or excerpts of a long one in which every source has its turn."""
    n_samples, length = mixture.shape[1], _EXCERPT_SECONDS * sample_rate
    count = min(max(affordable // length, _MIN_EXCERPTS), _MAX_EXCERPTS)
    if n_samples <= count * length:
        return mixture[:, :]
    starts = np.linspace(0, n_samples - length, -(-n_samples // length)).astype(np.intp)
    n_fft = 2 * round(_SURVEY_SECONDS * sample_rate / 2)
    surveys = [_survey(mixture[:_SURVEY_CHANNELS, start : start + length], n_fft) for start in starts]
    chosen = starts[_representatives(*map(np.array, zip(*surveys, strict=True)), count)]
    edges = np.minimum(np.arange(length), np.arange(length)[::-1])
    fade = np.minimum(edges / (_FADE_SECONDS * sample_rate), 1).astype(np.float32)
    return np.concatenate([mixture[:, start : start + length] * fade for start in chosen], axis=1)


def _survey(excerpt: Real, n_fft: int) -> tuple[Real, float]:
    """The mean direction of an excerpt's sound in each bin, as one vector, and its power."""
    peak = np.abs(excerpt).max() + np.finfo(np.float32).tiny
    products = outer_products(Stft(n_fft, n_fft // 2).forward(excerpt / peak))
    powers = trace(products)[:, 0] + TINY
    directions = np.einsum("tijf,tf->ijf", products, powers**-0.5) / np.sqrt(powers).sum(axis=0)
    return directions.ravel(), float(peak) ** 2 * float(np.sqrt(powers).mean()) ** 2


def _representatives(directions: Real, powers: Real, count: int) -> list[int]:
    """The most typical audible excerpt, then each time the one that most helps to represent the others.

    Distances are cubed, so that a talker who speaks for a minute in an hour still gets excerpts.
    """
    audible = np.flatnonzero(powers >= _AUDIBLE * np.sort(powers)[-count])
    audible = audible[:: -(-len(audible) // 2048)]
    points = directions[audible] - directions[audible].mean(axis=0)
    squares = np.square(points).sum(axis=1)
    costs = np.maximum(squares + squares[:, None] - 2 * points @ points.T, 0) ** 1.5
    nearest, chosen = costs.max(axis=0), []
    for _ in range(count):
        totals = np.minimum(costs, nearest).sum(axis=1)
        totals[chosen] = np.inf
        chosen.append(int(totals.argmin()))
        nearest = np.minimum(nearest, costs[chosen[-1]])
    return sorted(audible[chosen])
