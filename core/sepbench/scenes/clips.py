"""Reading a recipe's audio files, within limits and under the names that their owner gave them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sepbench.arrays import Real
from sepbench.audio import audio_info, read_audio, resample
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


def read_span(
    asset: Asset, locate: Locate, sample_rate: int, start: float = 0.0, seconds: float | None = None
) -> Real:
    """Read-only `(channels, samples)` at `sample_rate`: `seconds` from `start`, or as much as there is."""

    def decode() -> Real:
        info = audio_info(path)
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
        return resample(read_audio(path, start=first, stop=stop).samples, info.sample_rate, sample_rate)

    with located(asset, locate) as path:
        return CACHE.get(("span", path, asset.sha256, sample_rate, start, seconds), decode)


def read_mono(
    asset: Asset, locate: Locate, sample_rate: int, start: float = 0.0, seconds: float | None = None
) -> Real:
    """`read_span`, with the channels averaged: `(samples,)`."""
    span = read_span(asset, locate, sample_rate, start, seconds)
    mono: Real = span[0] if len(span) == 1 else span.mean(axis=0)
    return mono
