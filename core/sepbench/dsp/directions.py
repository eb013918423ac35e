"""The lines along which sparse points gather: the columns of a real mixing matrix."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from sepbench.arrays import Integer, Real

Array = TypeVar("Array", bound=NDArray[Any])


def spread_frames(values: Array, limit: int) -> Array:
    """A view of at most `limit` evenly spaced entries of the last axis: enough for an estimate."""
    return values[..., :: -(-values.shape[-1] // limit)]  # type: ignore[return-value]


def row_histograms(cells: Integer, weights: Real, n_cells: int) -> Real:
    """For each row of `(rows, points)`, the weight that falls in each cell: `(rows, n_cells)`."""
    flat = cells + n_cells * np.arange(len(cells))[:, None]
    totals = np.bincount(flat.ravel(), weights.ravel(), len(cells) * n_cells)
    return totals.reshape(-1, n_cells).astype(np.float32)
