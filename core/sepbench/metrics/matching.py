"""Which estimate belongs to which reference."""

import math
from itertools import permutations

import numpy as np

from sepbench.arrays import Integer, Real

_MOST_TO_TRY = 720  # trying this many costs a thousandth of importing SciPy's solver
_BEYOND_ANY_SCORE = 1e4


def best_match(scores: Real) -> Integer:
    """The estimate for each reference that maximises the sum of `scores`, `(references, estimates)`.

    An undefined score counts as the worst.
    """
    n_references, n_estimates = scores.shape
    finite = np.clip(np.where(np.isnan(scores), -np.inf, scores), -_BEYOND_ANY_SCORE, _BEYOND_ANY_SCORE)
    favourites: Integer = finite.argmax(axis=1)
    if len(set(favourites)) == n_references:
        return favourites
    if math.perm(n_estimates, n_references) <= _MOST_TO_TRY:
        candidates = np.array(list(permutations(range(n_estimates), n_references)))
        # Rounded, so that equal estimates tie and keep their order.
        totals = finite[np.arange(n_references), candidates].sum(axis=1).round(9)
        return np.array(candidates[totals.argmax()])
    from scipy.optimize import linear_sum_assignment

    return np.array(linear_sum_assignment(finite, maximize=True)[1])
