"""Choosing, among separated sources, the one to listen to."""

import numpy as np
from numpy.typing import ArrayLike

from sepbench.arrays import Integer, Real, as_real, as_sample_rate
from sepbench.errors import InputError
from sepbench.saliency.frames import as_clip, frame_power, unit_peak
from sepbench.saliency.methods import default_model
from sepbench.saliency.model import Model


def attend_first(estimates: ArrayLike, sample_rate: int, attend: str, model: Model | None = None) -> Real:
    """`(sources, samples)` or `(sources, channels, samples)`, from most to least like the class `attend`.

    A source's level plays no part, and silence comes last. `model` is by default the shipped one.
    """
    sources = as_real(estimates, "the estimates")
    return sources[attention_order(sources, sample_rate, attend, model or default_model())]


def attention_order(sources: Real, sample_rate: int, attend: str, model: Model) -> Integer:
    model.require_class(attend)
    if sources.ndim not in (2, 3):
        raise InputError(
            f"the estimates must have shape (sources, samples) or (sources, channels, samples), "
            f"got {sources.shape}"
        )
    likeness = [_likeness(source, as_sample_rate(sample_rate), attend, model) for source in sources]
    return np.argsort(np.negative(likeness), kind="stable")


def _likeness(source: Real, sample_rate: int, attend: str, model: Model) -> float:
    """Frames count by their power, so that a talker who leaks into the pauses of a noise does not win."""
    power = frame_power(as_clip(unit_peak(source), sample_rate, "an estimate"))
    if not power.any():
        return -np.inf
    values = model.curve(unit_peak(source) / np.sqrt(power.mean()), sample_rate, attend).values
    n_frames = min(len(values), len(power))  # resampling in blocks may round the length differently
    return float(np.average(values[:n_frames], weights=power[:n_frames]))
