"""What the baselines share with their peers' wrappers, so that the two compare at equal settings."""

from typing import Annotated, Literal

from sepbench.dsp.stft import Stft
from sepbench.plugin import Param

MAX_CHANNELS = 8

SourceModel = Annotated[Literal["laplace", "gauss"], Param("distribution of a source's frames")]
OverIva = Annotated[bool, Param("model surplus channels as background, instead of dropping them by PCA")]
Components = Annotated[int, Param("NMF components of each source", 1, 128)]


def choose_stft(sample_rate: int, n_fft: int | None, hop: int | None) -> Stft:
    """By default, frames of about 128 ms that overlap by half: 2048 and 1024 samples at 16 kHz."""
    return Stft.choose(sample_rate, n_fft, hop, seconds=0.128, overlap=2)
