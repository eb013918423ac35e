"""A learned saliency model, and its curves over recordings of any length."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sepbench.arrays import Real, as_real, as_sample_rate, as_signals, require_finite
from sepbench.errors import InputError, unknown_name
from sepbench.plugin.parameters import Value
from sepbench.saliency.frames import FRAME_RATE, RATE, as_clip, frame_count
from sepbench.saliency.storage import Header, Learned, write_model

# In seconds. Both are even, so that blocks start on a whole sample and a whole frame at any rate.
_BLOCK, _CONTEXT = 60, 2


class Curve(NamedTuple):
    seconds: Real  # (frames,): each frame's centre
    values: Real  # (frames,): higher is more salient


class Block(NamedTuple):
    """A stretch of a recording, with its part of the curve."""

    clip: Real  # (samples,) at 16 kHz, from the curve's first frame
    curve: Curve


@dataclass(frozen=True, eq=False)
class Model:
    """What `learn` and `load` give."""

    method: str
    classes: tuple[str, ...]
    params: Mapping[str, Value]
    learned: Learned = field(repr=False)
    detect: Callable[[Real, str | None, float], ArrayLike] = field(repr=False)  # clip, attend, bandwidth

    def curve(self, signal: ArrayLike, sample_rate: int, attend: str | None = None) -> Curve:
        """The saliency of `(samples,)` or `(channels, samples)`, every 16 ms. Values compare across calls.

        Args:
            attend: One of `classes`, which is to stand out. By default all structured sound does.
        """
        signals = as_signals(signal, "the signal")
        blocks = self.scan(lambda start, stop: signals[:, start:stop], signals.shape[1], sample_rate, attend)
        return Curve(*map(np.concatenate, zip(*(block.curve for block in blocks), strict=True)))

    def scan(
        self, read: Callable[[int, int], Real], n_samples: int, sample_rate: int, attend: str | None = None
    ) -> Iterator[Block]:
        """`curve` a minute at a time, for a recording of which `read(start, stop)` gives any samples."""
        self.require_class(attend)
        rate = as_sample_rate(sample_rate)
        starts = range(0, -(-n_samples // rate), _BLOCK)

        def with_context(start: int) -> Real:
            audio = read(max(start - _CONTEXT, 0) * rate, min((start + _BLOCK + _CONTEXT) * rate, n_samples))
            return as_clip(audio, rate, "the signal")

        for start, clip in zip(starts, _read_ahead(with_context, starts), strict=True):
            lead = min(start, _CONTEXT)
            stop = None if start == starts[-1] else round((lead + _BLOCK) * FRAME_RATE)
            values = self._values(clip, attend, min(rate, RATE) / 2)[round(lead * FRAME_RATE) : stop]
            seconds = start + np.arange(len(values)) / FRAME_RATE
            yield Block(clip[lead * RATE : (lead + _BLOCK) * RATE], Curve(seconds, values))

    def require_class(self, attend: str | None) -> None:
        if attend is not None and attend not in self.classes:
            raise unknown_name("class", str(attend), self.classes)

    def save(self, path: str | Path) -> None:
        """Write the model as plain arrays and JSON in a zip file, for `sepbench.saliency.load`."""
        header = Header(
            method=self.method, classes=self.classes, params=dict(self.params), arrays=tuple(self.learned)
        )
        write_model(Path(path), header, self.learned)

    def _values(self, clip: Real, attend: str | None, bandwidth: float) -> Real:
        values = as_real(self.detect(clip, attend, bandwidth), "the method's output")
        if values.shape != (frame_count(len(clip)),):
            raise InputError(
                f"the method's output must have shape (samples // 256 + 1,) = {(frame_count(len(clip)),)}, "
                f"got {values.shape}"
            )
        require_finite(values, "the method's output")
        return values


def _read_ahead(read: Callable[[int], Real], starts: range) -> Iterator[Real]:
    """Decoding and resampling can cost as much as the method, so the next block is read meanwhile."""
    with ThreadPoolExecutor(1) as reader:
        clip = read(starts[0])
        for start in starts[1:]:
            following = reader.submit(read, start)
            yield clip
            clip = following.result()
        yield clip
