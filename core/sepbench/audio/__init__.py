"""Audio files and sample rates. Samples are float32 `(channels, samples)`, full scale at 1."""

from sepbench.audio.files import (
    SUFFIXES,
    Audio,
    AudioInfo,
    audio_files,
    audio_info,
    read_audio,
    write_audio,
)
from sepbench.audio.resampling import resample

__all__ = [
    "SUFFIXES",
    "Audio",
    "AudioInfo",
    "audio_files",
    "audio_info",
    "read_audio",
    "resample",
    "write_audio",
]
