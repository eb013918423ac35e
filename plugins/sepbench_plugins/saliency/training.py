"""What both dictionary methods share in learning: parameters, and a bounded sample of each class."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated

import numpy as np

from sepbench.arrays import Real
from sepbench.plugin import Param
from sepbench.saliency.frames import HOP, RATE, active, frame_power, unit_level

Atoms = Annotated[int, Param("atoms learned for each class", 1, 4096)]
Sparsity = Annotated[int, Param("atoms that code one frame", 1, 12)]

_FRAMES_A_CLASS = 6000
_EXCERPTS_A_CLASS = 48
_EXCERPT_SAMPLES = 4 * RATE


def excerpts(clips: Sequence[Real], rng: np.random.Generator) -> list[Real]:
    """A few seconds each, at unit power outside pauses. Every clip gives one before any gives a second."""
    ranked = []
    for clip in clips:
        sounding = active(frame_power(clip))
        n_pieces = max(1, round(len(clip) / _EXCERPT_SAMPLES))
        bounds = np.linspace(0, len(sounding), n_pieces + 1).astype(int)
        spans = [(start, stop) for start, stop in pairwise(bounds) if sounding[start:stop].any()]
        for rank, (start, stop) in zip(rng.permutation(len(spans)), spans, strict=True):
            ranked.append((rank + rng.random(), clip[max(start - 1, 0) * HOP : stop * HOP]))
    ranked.sort(key=lambda entry: entry[0])
    return [unit_level(piece) for _, piece in ranked[:_EXCERPTS_A_CLASS]]


def sample_evenly(groups: Sequence[Real], rng: np.random.Generator) -> Real:
    """As many non-zero rows from each group, so that a short call counts as much as a long one."""
    groups = [rows for group in groups if len(rows := group[group.any(axis=1)])]
    share = min(_FRAMES_A_CLASS // len(groups), max(map(len, groups)))
    return np.concatenate([rows[np.resize(rng.permutation(len(rows)), share)] for rows in groups])
