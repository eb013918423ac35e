"""The checks on arrays laid out as mir_eval and museval lay them out."""

from numbers import Real as Number

import numpy as np
from numpy.typing import ArrayLike

from sepbench.arrays import MAX_CHANNELS, Boolean, Real, as_real, require_finite
from sepbench.errors import InputError


def as_floats(values: ArrayLike, name: str) -> Real:
    """`values` as float32, unless they are an array of float64, whose precision is kept."""
    if isinstance(values, np.ndarray) and values.dtype == np.float64:
        return np.asarray(values)
    return as_real(values, name)


def is_silent(sources: Real) -> Boolean:
    """Which of `(sources, channels, samples)` hold nothing but zeros."""
    # Nearly all audio shows a sound in a few samples, which spares a pass over the rest.
    glimpse = slice(None, None, sources.shape[-1] // 64 + 1)
    return np.array([not (source[:, glimpse].any() or source.any()) for source in sources], bool)


def as_pair(references: ArrayLike, estimates: ArrayLike, *, images: bool) -> tuple[Real, Real]:
    """Both as finite `(sources, channels, samples)` views, from `(sources, samples[, channels])`."""
    layout = "(sources, samples, channels)" if images else "(sources, samples)"
    pair = []
    for name, values in (("the references", references), ("the estimates", estimates)):
        given = as_floats(values, name)
        array = np.atleast_3d(given)
        fits = array.ndim == 3 and (images or array.shape[2] == 1)
        if not fits or (array.size and max(len(array), array.shape[2]) > min(MAX_CHANNELS, array.shape[1])):
            hint = "; are they transposed?" if fits else ""
            raise InputError(
                f"{name} must have shape {layout} with at most {MAX_CHANNELS} sources and channels, "
                f"got {given.shape}{hint}"
            )
        require_finite(given, f"the array of {name}")
        pair.append(array.transpose(0, 2, 1))
    if pair[0].shape != pair[1].shape:
        raise InputError(
            f"the references and estimates must have one shape {layout}, "
            f"got {np.shape(references)} and {np.shape(estimates)}"
        )
    return pair[0], pair[1]


def frames(n_samples: int, window: float, hop: float) -> list[slice]:
    """Every whole window, or the whole signal if it is no longer than one."""
    for name, value in (("window", window), ("hop", hop)):
        if not (isinstance(value, Number) and value >= 1):
            raise InputError(f"{name} must be a number of samples from 1, got {value!r}")
    if n_samples <= window:
        return [slice(0, n_samples)]
    starts = [0, *(index * hop for index in range(1, int((n_samples - window) // hop) + 1))]
    return [slice(int(start), int(start + window)) for start in starts]
