"""Separation plugins: a function, and what it can handle."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from sepbench.arrays import MAX_CHANNELS, Real, as_real, require_finite
from sepbench.errors import InputError, NotApplicable, OutputError
from sepbench.plugin.contract import Plugin, Problem, Task
from sepbench.plugin.parameters import Value, read_parameters

MAX_SOURCES = 16
_SUPPLIED = ("sample_rate", "n_sources", "seed", "rng", "geometry")


@dataclass
class Separator(Plugin):
    """A separation function with its limits; see `separator`."""

    task: ClassVar[Task] = "separation"

    function: Callable[..., ArrayLike]
    min_channels: int = 1
    max_channels: int = MAX_CHANNELS
    max_sources: int = MAX_SOURCES
    determined: bool = False
    normalise: bool = False
    read_only: bool = False
    requires: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.summary = (inspect.getdoc(self.function) or "").partition("\n")[0]
        self.parameters = read_parameters(self.function, _SUPPLIED)

    def solve(self, problem: Problem, params: Mapping[str, Value], seed: int) -> Real:
        mixture = problem.mixture
        self._require_applicable(len(mixture), problem.n_sources)
        if not self.normalise:
            return self._call(mixture if self.read_only else mixture.copy(), problem, params, seed)
        level = np.sqrt(np.einsum("ct,ct->", mixture, mixture, dtype=np.float64) / mixture.size)
        if level < np.finfo(np.float32).tiny:
            return np.zeros((problem.n_sources, mixture.shape[1]), np.float32)
        unit_mixture = np.divide(mixture, np.float32(level), order="C")
        return self._call(unit_mixture, problem, params, seed) * np.float32(level)

    def _require_applicable(self, n_channels: int, n_sources: int) -> None:
        if n_channels < self.min_channels:
            raise NotApplicable(f"needs at least {self.min_channels} channels, got {n_channels}")
        if n_channels > self.max_channels:
            raise NotApplicable(f"takes at most {self.max_channels} channels, got {n_channels}")
        if n_sources > self.max_sources:
            raise NotApplicable(f"separates at most {self.max_sources} sources, got {n_sources}")
        if self.determined and n_sources > n_channels:
            raise NotApplicable(f"needs a channel for each source, got {n_channels} for {n_sources} sources")

    def _call(self, mixture: Real, problem: Problem, params: Mapping[str, Value], seed: int) -> Real:
        supplied = (
            problem.sample_rate,
            problem.n_sources,
            seed,
            np.random.default_rng(seed),
            problem.geometry,
        )
        wanted = inspect.signature(self.function).parameters
        arguments = {name: value for name, value in zip(_SUPPLIED, supplied, strict=True) if name in wanted}
        output = self.function(mixture, **arguments, **params)
        try:
            return _as_estimates(output, problem)
        except InputError as error:
            raise OutputError(str(error)) from None


def _as_estimates(output: ArrayLike, problem: Problem) -> Real:
    estimates = as_real(output, "the method's output")
    n_channels, n_samples = problem.mixture.shape
    # Surplus outputs, such as a noise estimate, are the scorer's to match and report.
    enough = estimates.ndim > 1 and problem.n_sources <= len(estimates) <= MAX_CHANNELS
    if not enough or estimates.shape[1:] not in ((n_samples,), (n_channels, n_samples)):
        raise InputError(
            f"the method's output must have shape (sources, samples) = {(problem.n_sources, n_samples)} "
            f"or (sources, channels, samples), got {estimates.shape}"
        )
    require_finite(estimates, "the method's output")
    return estimates


def separator(
    *,
    min_channels: int = 1,
    max_channels: int = MAX_CHANNELS,
    max_sources: int = MAX_SOURCES,
    determined: bool = False,
    normalise: bool = False,
    read_only: bool = False,
    requires: tuple[str, ...] = (),
) -> Callable[[Callable[..., ArrayLike]], Separator]:
    """Declare a separation plugin. A mixture outside its limits is skipped, with the reason.

    Args:
        determined: It needs at least as many channels as sources.
        normalise: It gets the mixture at unit RMS, and its estimates are scaled back. Silence gives silence.
        read_only: It never writes to the mixture, so a long recording need not be copied.
        requires: Optional distributions that it imports when it runs.
    """
    return lambda function: Separator(
        function, min_channels, max_channels, max_sources, determined, normalise, read_only, requires
    )
