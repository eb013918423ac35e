"""Limited-memory BFGS with a preconditioner that may change on the way, which SciPy's does not allow."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sepbench.arrays import Complex

_MEMORY = 8
_TRIES = 5
_FIRST_STEP = 0.5
_RETREAT = 0.3

Preconditioner = Callable[[Complex], Complex]


class Slope(NamedTuple):
    cost: float
    gradient: Complex
    preconditioner: Callable[[], Preconditioner]  # costly, so it is made only now and then


def descend(evaluate: Callable[[Complex], Slope], start: Complex, n_iter: int) -> Complex:
    """The point after `n_iter` steps, or where no step lowers the cost."""
    point, slope = start, evaluate(start)
    if not np.isfinite(slope.cost):
        return point
    history: deque[tuple[Complex, Complex]] = deque(maxlen=_MEMORY)
    for iteration in range(n_iter):
        if iteration & (iteration - 1) == 0 and iteration != 1:  # at 0, 2, 4, 8, ...
            precondition = slope.preconditioner()
        step = -_newton_step(slope.gradient, history, precondition)
        for _ in range(_TRIES):
            trial = evaluate(point + step)
            if trial.cost < slope.cost:
                break
            step *= _RETREAT
        else:
            if not history:
                break
            history.clear()
            continue
        change = trial.gradient - slope.gradient
        if _dot(step, change) > 0:
            history.append((step, change))
        point, slope = point + step, trial
    return point


def _newton_step(
    gradient: Complex, history: deque[tuple[Complex, Complex]], precondition: Preconditioner
) -> Complex:
    """The two-loop recursion (Nocedal, 1980)."""
    if not history:
        return _FIRST_STEP * precondition(gradient)
    result, shares = gradient.copy(), []
    for step, change in reversed(history):
        shares.append(_dot(step, result) / _dot(step, change))
        result -= shares[-1] * change
    step, change = history[-1]
    result = precondition(result) * (_dot(step, change) / _dot(change, precondition(change)))
    for (step, change), share in zip(history, reversed(shares), strict=True):
        result += (share - _dot(change, result) / _dot(step, change)) * step
    return result


def _dot(left: Complex, right: Complex) -> np.float32:
    return np.float32(np.vdot(left, right).real)
