"""Steady noise whose power falls with frequency by a power law."""

import numpy as np

from sepbench.arrays import Real
from sepbench.saliency.frames import RATE

SLOPES = {"white": 0.0, "pink": 1.0, "brown": 2.0}
_CORNER = 50  # Hz: level below this, so that the power is not spent on what nobody hears


def coloured_noise(n_samples: int, slope: float, rng: np.random.Generator) -> Real:
    """Unit-power noise at 16 kHz, with a power density of frequency to the minus `slope`."""
    n_fft = 1 << n_samples.bit_length()
    gains = np.maximum(np.fft.rfftfreq(n_fft, 1 / RATE), _CORNER) ** (-slope / 2)
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(n_fft)) * gains)[:n_samples]
    return np.asarray(noise / np.sqrt(np.mean(noise**2)), np.float32)
