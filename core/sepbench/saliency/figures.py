"""Figures of a curve under its spectrogram, and of a model's atoms and their usage."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from sepbench.arrays import Real
from sepbench.errors import InputError, unknown_name
from sepbench.saliency.frames import FRAME_RATE, unit_peak
from sepbench.saliency.ksvd import FREQUENT
from sepbench.saliency.mel import CENTRES, N_BANDS, mel_power
from sepbench.saliency.model import Block, Model

_COLUMNS = 2000
_RANGE_DB = 60
_ATOMS_SHOWN = 10
_CLASSES_SHOWN = 24
_BLUE, _GREY = "#1f5fa8", "#b0b7c0"


class MapFigure:
    """A spectrogram above a curve. It keeps about `_COLUMNS` columns, however long the recording."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._step = max(1, round(seconds * FRAME_RATE / _COLUMNS))
        self._blocks: list[tuple[Real, ...]] = []

    def add(self, block: Block) -> None:
        seconds, values = block.curve
        starts = np.arange(0, len(values), self._step)
        counts = np.diff(starts, append=len(values))
        peak = float(np.abs(block.clip).max())
        power = (
            np.add.reduceat(mel_power(unit_peak(block.clip))[: len(values)], starts, dtype=float) * peak**2
        )
        low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
        mean = np.add.reduceat(values, starts) / counts
        self._blocks.append((seconds[starts], power / counts[:, None], low, mean, high))

    def draw(self, title: str) -> Figure:
        seconds, power, low, mean, high = map(np.concatenate, zip(*self._blocks, strict=True))
        level = 10 * np.log10(power / (power.max() or 1) + 10 ** (-_RANGE_DB / 10))
        figure = Figure(figsize=(11, 5))
        figure.subplots_adjust(left=0.07, right=0.985, bottom=0.1, top=0.93, hspace=0.07)
        above, below = figure.subplots(2, sharex=True)
        edges = np.append(seconds, self._seconds + 1 / FRAME_RATE)
        above.pcolorfast(edges, np.arange(N_BANDS + 1) - 0.5, level.T, cmap="magma", vmin=-_RANGE_DB, vmax=0)
        above.set_title(title, parse_math=False)
        _label_bands(above)
        below.fill_between(seconds, low, high, color=_BLUE, alpha=0.25, linewidth=0)
        below.plot(seconds, mean, color=_BLUE, linewidth=1)
        below.set(xlabel="Time (s)", ylabel="Saliency", xlim=(0, self._seconds))
        return figure


def atoms_figure(model: Model) -> Figure:
    """For each class, its most used atoms and every atom's usage: the paper's Figures 3 and 4."""
    classes = [name for name in model.classes if f"class/{name}/atoms" in model.learned][:_CLASSES_SHOWN]
    if not classes:
        raise InputError(f"a model of method {model.method!r} has no atoms to draw")
    figure = Figure(figsize=(11, 0.7 + 1.7 * len(classes)), layout="constrained")
    rows: Any = figure.subplots(len(classes), 2, squeeze=False, width_ratios=(1, 2))
    for name, (left, right) in zip(classes, rows, strict=True):
        atoms, usage = (model.learned[f"class/{name}/{part}"] for part in ("atoms", "usage"))
        spectra = np.abs(atoms[np.argsort(-usage)[:_ATOMS_SHOWN], :N_BANDS])
        left.pcolormesh(np.arange(len(spectra)) + 1, np.arange(N_BANDS), spectra.T, cmap="magma")
        left.set_title(name, loc="left", parse_math=False)
        _label_bands(left)
        percent = 100 * usage / usage.sum()
        threshold = FREQUENT * percent.mean()
        right.vlines(np.arange(len(usage)), 0, percent, np.where(percent > threshold, _BLUE, _GREY))
        right.axhline(threshold, color="black", linestyle="--", linewidth=0.8)
        right.set(ylabel="Usage (%)", ylim=(0, None), xmargin=0.01)
    rows[-1, 0].set_xlabel("Most used atoms")
    rows[-1, 1].set_xlabel("Atom (dashed: three times the mean usage)")
    return figure


def require_figure_format(path: Path) -> None:
    formats = FigureCanvasBase.get_supported_filetypes().keys() - {"pgf"}  # which needs LaTeX
    if path.suffix[1:].lower() not in formats:
        raise InputError(f"{path}: {unknown_name('figure format', path.suffix[1:], formats)}")


def _label_bands(axes: Axes) -> None:
    hertz = np.array([250, 1000, 2000, 4000])
    axes.set_yticks(np.interp(hertz, CENTRES, np.arange(N_BANDS)), [f"{value / 1000:g}" for value in hertz])
    axes.set_ylabel("kHz (Mel scale)")
