"""What the platform asks of a plugin, whatever its task."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from sepbench.arrays import Real
from sepbench.plugin.parameters import Parameter, Value

Task = Literal["separation", "saliency"]


@dataclass(frozen=True)
class Problem:
    """All that a plugin is given: never references, true directions or test labels."""

    mixture: Real  # (channels, samples)
    sample_rate: int
    n_sources: int = 1
    geometry: Real | None = None  # (channels, 3) in metres: x to the right, y ahead, z up
    training: Mapping[str, Sequence[Real]] = field(default_factory=dict)  # saliency: 1-D clips by class
    attend: str | None = None  # saliency: the class to attend to


class Plugin(ABC):
    """What an entry point names."""

    task: ClassVar[Task]
    summary: str
    parameters: tuple[Parameter, ...]
    requires: tuple[str, ...] = ()  # optional distributions that it imports when it runs

    @abstractmethod
    def solve(self, problem: Problem, params: Mapping[str, Value], seed: int) -> Real:
        """The finite output for `problem`, given a checked value for every parameter.

        Separation gives `(sources, samples)` or `(sources, channels, samples)`. Saliency gives
        `(2, frames)`: seconds, then values. Raises `NotApplicable` where the method cannot apply.
        """


def describe_surplus(task: str, problem: Problem, output: Real) -> str:
    """Why `output` earns no rank, or nothing. Enough blind guesses would outrank a real method."""
    if task != "separation" or len(output) <= problem.n_sources:
        return ""
    return (
        f"{len(output)} estimates for {problem.n_sources} sources: the references chose among them. "
        f"Return {problem.n_sources} to be ranked"
    )
