"""Reading, writing and finding audio files."""

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, BinaryIO, NamedTuple, TypeAlias

import numpy as np
import soundfile
from numpy.typing import ArrayLike

from sepbench.arrays import Real, as_real
from sepbench.audio.lengths import Incomplete, require_held, whole_length
from sepbench.errors import InputError

AnyPath: TypeAlias = str | os.PathLike[str]

SUFFIXES = frozenset({".aif", ".aiff", ".flac", ".mp3", ".nist", ".oga", ".ogg", ".opus", ".sph", ".wav"})
MAX_VALUES = 10**9  # samples times channels: 4 GB, or nearly three hours of stereo at 48 kHz
_BLOCK_SAMPLES = 1 << 18
# The formats in which a truncated file can be told from a whole one.
_FORMATS = {"AIFF", "FLAC", "MP3", "NIST", "OGG", "RF64", "WAV", "WAVEX"}
_FORMAT_NAMES = "WAV (floats, or integers of up to 32 bits), FLAC, Ogg, MP3, AIFF and uncompressed SPHERE"


class Audio(NamedTuple):
    samples: Real  # float32 (channels, samples)
    sample_rate: int


class AudioInfo(NamedTuple):
    n_channels: int
    n_samples: int
    sample_rate: int


def audio_info(path: AnyPath) -> AudioInfo:
    """What a file's header says, without decoding the file."""
    with _open(path) as (sound, length):
        return AudioInfo(sound.channels, length, sound.samplerate)


def read_audio(path: AnyPath, start: int = 0, stop: int | None = None) -> Audio:
    """Samples `start` to `stop` of a file, or to its end if that comes first. Its content sets the format."""
    with _open(path) as (sound, length):
        stop = length if stop is None else min(stop, length)
        if not 0 <= start <= stop:
            raise InputError(f"{path} has {length} samples; cannot read from {start} to {stop}")
        if (stop - start) * sound.channels > MAX_VALUES:
            raise InputError(
                f"{path} is too long: {stop - start} samples in {sound.channels} channels, "
                f"and the limit is {MAX_VALUES} in all"
            )
        samples = np.empty((sound.channels, stop - start), np.float32)
        for offset, block in _blocks(sound, start, stop):
            samples[:, offset : offset + block.shape[1]] = block
        return Audio(samples, sound.samplerate)


def read_blocks(path: AnyPath) -> Iterator[Real]:
    """A whole file as consecutive `(channels, samples)` blocks."""
    with _open(path) as (sound, length):
        yield from (block for _, block in _blocks(sound, 0, length))


def _blocks(sound: soundfile.SoundFile, start: int, stop: int) -> Iterator[tuple[int, Real]]:
    if start:
        sound.seek(start)
    for offset in range(0, stop - start, _BLOCK_SAMPLES):
        wanted = min(_BLOCK_SAMPLES, stop - start - offset)
        frames = sound.read(wanted, dtype="float32", always_2d=True)
        if len(frames) < wanted:
            require_held(stop, start + offset + len(frames))
        yield offset, frames.T


def write_audio(target: AnyPath | BinaryIO, samples: ArrayLike, sample_rate: int) -> None:
    """Write `(channels, samples)` or `(samples,)` as a float WAV file, which never clips."""
    signals = np.atleast_2d(as_real(samples, "the audio"))
    header = wav_header(signals.shape, sample_rate)
    with Path(target).open("wb") if isinstance(target, str | os.PathLike) else nullcontext(target) as file:
        file.write(header)
        write_frames(file, signals)


def wav_header(shape: tuple[int, ...], sample_rate: int) -> bytes:
    """Equal audio gives equal bytes. libsndfile would stamp the time into the header."""
    if len(shape) != 2 or not 0 < shape[0] <= 1024 or shape[0] * shape[1] > MAX_VALUES:
        raise InputError(
            f"audio to write must have shape (channels, samples) and at most {MAX_VALUES} values, got {shape}"
        )
    n_channels, n_samples = shape
    frame_bytes = 4 * n_channels
    return (
        struct.pack("<4sI4s", b"RIFF", 50 + frame_bytes * n_samples, b"WAVE")
        + struct.pack("<4sIHH", b"fmt ", 18, 3, n_channels)  # 3 is IEEE float
        + struct.pack("<IIHHH", sample_rate, sample_rate * frame_bytes, frame_bytes, 32, 0)
        + struct.pack("<4sII", b"fact", 4, n_samples)
        + struct.pack("<4sI", b"data", frame_bytes * n_samples)
    )


def write_frames(file: IO[bytes], signals: Real) -> None:
    """Append `(channels, samples)` as interleaved float32."""
    for start in range(0, signals.shape[1], _BLOCK_SAMPLES):
        file.write(signals[:, start : start + _BLOCK_SAMPLES].T.astype("<f4", copy=False).tobytes())


def audio_files(folder: AnyPath) -> list[Path]:
    """The audio files in `folder` and below, sorted. Links are followed, and hidden names left out."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder} is not a folder")
    return sorted(_walk(Path(folder), frozenset()))


def _walk(folder: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in ancestors:
        return
    try:
        entries = [entry for entry in os.scandir(folder) if not entry.name.startswith(".")]
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}") from error
    for entry in entries:
        path = Path(entry.path)
        if entry.is_dir():
            yield from _walk(path, ancestors | {real})
        elif path.suffix.lower() in SUFFIXES:
            yield path


@contextmanager
def _open(path: AnyPath) -> Iterator[tuple[soundfile.SoundFile, int]]:
    """A file that is whole as far as can be seen without decoding it, and its length."""
    try:
        # By descriptor, so that the name's extension plays no part. libsndfile closes its copy.
        with Path(path).open("rb") as file, soundfile.SoundFile(os.dup(file.fileno())) as sound:
            if sound.format not in _FORMATS:
                raise InputError(f"{path} is in {sound.format} format. sepbench reads {_FORMAT_NAMES}")
            try:
                yield sound, whole_length(file, sound)
            except soundfile.LibsndfileError as error:
                raise InputError(f"{path} is truncated or damaged: {error.error_string}") from error
    except Incomplete as error:
        raise InputError(f"{path} {error}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error
    except soundfile.LibsndfileError as error:
        raise InputError(
            f"{path} cannot be read: {error.error_string} sepbench reads {_FORMAT_NAMES}"
        ) from error
