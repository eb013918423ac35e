"""Chen and Xia's dictionaries, read so that they work at equal loudness; see docs/papers/chen-xia.md."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import numpy as np

from sepbench.arrays import Boolean, Real
from sepbench.audio import resample
from sepbench.plugin import Iterations, Param
from sepbench.saliency import detector
from sepbench.saliency.frames import FRAME_RATE, RATE, active, frame_power, smooth, unit_peak
from sepbench.saliency.ksvd import ksvd as learn_dictionary
from sepbench.saliency.ksvd import unit_rows
from sepbench.saliency.mel import N_BANDS, bands_below, mel_power
from sepbench.saliency.noise import coloured_noise
from sepbench.saliency.omp import omp
from sepbench.saliency.plugin import Training
from sepbench.saliency.storage import Learned
from sepbench_plugins.saliency.features import structure, timbre
from sepbench_plugins.saliency.training import Atoms, Sparsity, excerpts, sample_evenly

_OCTAVE_SHIFTS = (-0.5, -0.25, 0, 0.25, 0.5)
_TRAINING_SNR = (10, 30)  # dB
_NOISE_SLOPES = np.linspace(0, 2, 9)
_EXPLAINED = 3e-4  # residuals below this are all equally good
_TEMPERATURE = 0.3
_NOISE_STRUCTURE = 10.0


def _learn(
    training: Training,
    rng: np.random.Generator,
    n_atoms: Atoms = 256,
    sparsity: Sparsity = 3,
    n_iter: Iterations = 10,
) -> Learned:
    noises = [mel_power(coloured_noise(4 * RATE, slope, rng)) for slope in _NOISE_SLOPES]
    timbres = {"noise": sample_evenly([timbre(noise) for noise in noises], rng)}
    basic = []
    for name, clips in training.items():
        variants = [variant for clip in excerpts(clips, rng) for variant in _variants(clip, noises, rng)]
        structures = sample_evenly([structure(power, N_BANDS)[kept] for power, kept in variants], rng)
        basic.append(learn_dictionary(structures, n_atoms, sparsity, n_iter, rng).frequent())
        timbres[f"class/{name}"] = sample_evenly([timbre(power)[kept] for power, kept in variants], rng)
    learned = {"basic": np.concatenate(basic)}
    for key, rows in timbres.items():
        learned |= learn_dictionary(rows, n_atoms, sparsity, n_iter, rng).named(key)
        learned[f"{key}/mean"] = rows.mean(axis=0, keepdims=True)
    return learned


def _variants(clip: Real, noises: Sequence[Real], rng: np.random.Generator) -> Iterator[tuple[Real, Boolean]]:
    """A clip as a larger or smaller source would make it, clean and in noise: Mel power and active frames."""
    for octaves in _OCTAVE_SHIFTS:
        shifted = resample(clip, RATE * 2**octaves, RATE)
        power, kept = mel_power(shifted), active(frame_power(shifted))
        noise = np.resize(noises[rng.integers(len(noises))], power.shape)
        yield power, kept
        yield power + noise * 10 ** (-rng.uniform(*_TRAINING_SNR) / 10), kept


@detector(learn=_learn)
def ksvd(
    clip: Real,
    learned: Learned,
    classes: Sequence[str],
    attend: str | None,
    bandwidth: float,
    sparsity: Sparsity = 3,
    smoothing: Annotated[float, Param("seconds over which the classes are compared", 0, 3)] = 0.6,
) -> Real:
    """Sparse dictionaries on level-free Mel features: structure stands out, or the class attended to."""
    power, n_bands = mel_power(unit_peak(clip)), bands_below(bandwidth)
    salience = omp(structure(power, n_bands), _within(learned["basic"], n_bands), sparsity).size()
    if attend is None:
        return salience
    power[:, n_bands:] = 0
    rivals = ["noise", *(f"class/{name}" for name in classes if name != attend)]
    frames = timbre(power)
    misfits = [_misfit(frames, learned, key, n_bands, sparsity) for key in (f"class/{attend}", *rivals)]
    width = int(smoothing * FRAME_RATE) | 1
    misfit = smooth(np.stack(misfits, axis=1), width, weights=power.sum(axis=1) ** 0.3)
    best_rival = -_TEMPERATURE * np.log(np.exp(-misfit[:, 1:] / _TEMPERATURE).sum(axis=1))
    match = 1 / (1 + np.exp(2 * (misfit[:, 0] - best_rival)))
    attention: Real = match * (1 - np.exp(-((salience / _NOISE_STRUCTURE) ** 2)))
    return attention


def _misfit(frames: Real, learned: Learned, key: str, n_bands: int, sparsity: int) -> Real:
    """The log of what a class leaves unexplained. Its mean steadies a dictionary of few recordings."""
    by_atoms = omp(frames, _within(learned[f"{key}/atoms"], n_bands), sparsity).residuals
    by_mean = omp(frames, _within(learned[f"{key}/mean"], n_bands), 1).residuals
    misfit: Real = np.log((by_atoms + _EXPLAINED) * (by_mean + _EXPLAINED)) / 2
    return misfit


def _within(atoms: Real, n_bands: int) -> Real:
    """`atoms` without the bands that a low sample rate cannot hold."""
    atoms = atoms.astype(np.float32)
    atoms[:, n_bands:N_BANDS] = 0
    return unit_rows(atoms)
