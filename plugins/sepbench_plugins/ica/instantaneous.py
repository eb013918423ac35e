"""The steps before and after the unmixing of an instantaneous mixture."""

import numpy as np

from sepbench.arrays import Real
from sepbench.dsp.rescaling import image_gains
from sepbench.dsp.whitening import Whitened, whiten


def standardise(mixture: Real, n_sources: int) -> Whitened:
    """The strongest components of `(channels, samples)`, centred (eq 2-5) and whitened (eqs 2-6 to 2-8)."""
    return whiten(mixture - mixture.mean(1, keepdims=True), n_sources)


def images_of(demixer: Real, mixture: Real) -> Real:
    """The outputs of `(sources, channels)`, at the level and sign that they have in channel 0."""
    separated = demixer.astype(np.float32) @ mixture
    separated *= image_gains(separated[:, None], mixture[:1])
    return separated
