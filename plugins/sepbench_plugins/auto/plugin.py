"""The `auto` plugin."""

from collections.abc import Iterator

from sepbench.arrays import Real
from sepbench.plugin import Recording, separator
from sepbench_plugins.auto.recording import separate_blocks


@separator(min_channels=2)
def auto(mixture: Recording, sample_rate: int, n_sources: int) -> Iterator[Real]:
    """The default: it finds out from the mixture how to separate it, and has nothing to set."""
    yield from separate_blocks(mixture, sample_rate, n_sources)
