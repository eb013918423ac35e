"""The `auto` plugin."""

import numpy as np

from sepbench.arrays import Real
from sepbench.plugin import separator
from sepbench_plugins.auto.recording import separate_blocks


@separator(min_channels=2, read_only=True)
def auto(mixture: Real, sample_rate: int, n_sources: int) -> Real:
    """The default: it finds out from the mixture how to separate it, and has nothing to set."""
    estimates = np.empty((n_sources, mixture.shape[1]), np.float32)
    start = 0
    for block in separate_blocks(mixture, sample_rate, n_sources):
        estimates[:, start : start + block.shape[1]] = block
        start += block.shape[1]
    return estimates
