"""Reading a recipe's audio files, within limits and under the names that their owner gave them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sepbench.arrays import MAX_CHANNELS, MAX_SAMPLE_RATE, MIN_SAMPLE_RATE, Real, require_finite
from sepbench.audio import AudioInfo, audio_info, read_audio, resample
from sepbench.errors import InputError
from sepbench.scenes.cache import CACHE
from sepbench.scenes.recipe import Asset, Locate

MAX_SECONDS = 3600
MAX_VALUES = 1 << 29  # samples times channels, in one file or in all of a scene's references


@contextmanager
def located(asset: Asset, locate: Locate) -> Iterator[Path]:
    """The file's path. On a server that is a hash, so errors give the asset's name in its place."""
    path = locate(asset)
    try:
        yield path
    except InputError as error:
        raise InputError(str(error).replace(str(path), asset.name)) from error


def require_size(values: float, what: str) -> None:
    if values > MAX_VALUES:
        raise InputError(f"{what} would hold {values:,.0f} samples, and the limit is {MAX_VALUES:,}")


def checked_info(path: Path) -> AudioInfo:
    """A file's header, if its rate and number of channels are ones that a scene can have."""
    info = audio_info(path)
    if not MIN_SAMPLE_RATE <= info.sample_rate <= MAX_SAMPLE_RATE or info.n_channels > MAX_CHANNELS:
        raise InputError(
            f"{path} has {info.n_channels} channels at {info.sample_rate} Hz; expected at most "
            f"{MAX_CHANNELS} channels, at {MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE} Hz"
        )
    if info.n_samples == 0:
        raise InputError(f"{path} holds no samples")
    return info


def read_finite(path: Path, start: int = 0, stop: int | None = None) -> Real:
    samples = read_audio(path, start, stop).samples
    require_finite(samples, str(path))
    return samples


def read_span(
    asset: Asset, locate: Locate, sample_rate: int, start: float = 0.0, seconds: float | None = None
) -> Real:
    """Read-only `(channels, samples)` at `sample_rate`: `seconds` from `start`, or as much as there is."""

    def decode() -> Real:
        info = checked_info(path)
        first = round(start * info.sample_rate)
        if first >= info.n_samples:
            raise InputError(
                f"{path} lasts {info.n_samples / info.sample_rate:g} s, but is played from {start:g} s"
            )
        stop = (
            info.n_samples
            if seconds is None
            else min(info.n_samples, first + int(seconds * info.sample_rate) + 1)
        )
        require_size((stop - first) * info.n_channels * max(1, sample_rate / info.sample_rate), str(path))
        return resample(read_finite(path, first, stop), info.sample_rate, sample_rate)

    with located(asset, locate) as path:
        return CACHE.get(("span", path, asset.sha256, sample_rate, start, seconds), decode)


def read_mono(
    asset: Asset, locate: Locate, sample_rate: int, start: float = 0.0, seconds: float | None = None
) -> Real:
    """`read_span`, with the channels averaged: `(samples,)`."""
    span = read_span(asset, locate, sample_rate, start, seconds)
    mono: Real = span[0] if len(span) == 1 else span.mean(axis=0)
    return mono
