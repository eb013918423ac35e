"""The `auto` plugin."""

from sepbench.arrays import Real
from sepbench.plugin import separator
from sepbench_plugins.cnm.plugin import cnm


@separator(min_channels=2, max_channels=8, normalise=True)
def auto(mixture: Real, sample_rate: int, n_sources: int) -> Real:
    """The default: blind, with nothing to choose."""
    return cnm.function(mixture, sample_rate, n_sources)
