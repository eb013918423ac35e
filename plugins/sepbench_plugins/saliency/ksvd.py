"""Chen and Xia's dictionaries, read so that they work at equal loudness; see docs/papers/chen-xia.md."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import numpy as np

from sepbench.arrays import Boolean, Real
from sepbench.audio import resample
from sepbench.plugin import Iterations, Param
from sepbench.saliency import detector
from sepbench.saliency.frames import FRAME_RATE, RATE, active, frame_power, smooth
from sepbench.saliency.ksvd import ksvd as learn_dictionary
from sepbench.saliency.ksvd import unit_rows
from sepbench.saliency.mel import N_BANDS, bands_below
from sepbench.saliency.noise import coloured_noise
from sepbench.saliency.omp import omp
from sepbench.saliency.plugin import Training
from sepbench.saliency.storage import Learned
from sepbench_plugins.saliency.features import Bands
from sepbench_plugins.saliency.training import Atoms, Sparsity, excerpts, sample_evenly

_OCTAVE_SHIFTS = (-0.5, -0.25, 0, 0.25, 0.5)
_TRAINING_SNR = (10, 30)  # dB
_NOISE_SLOPES = np.linspace(0, 2, 9)
_EXPLAINED = 3e-4  # residuals below this are all equally good
_TEMPERATURE = 0.2  # rivals whose misfits differ by less than this count together
_NOISE_STRUCTURE = 6.0  # dB: a length that steady noise seldom reaches


def _learn(
    training: Training,
    rng: np.random.Generator,
    n_atoms: Atoms = 256,
    sparsity: Sparsity = 3,
    n_iter: Iterations = 10,
) -> Learned:
    noises = [coloured_noise(4 * RATE, slope, rng) for slope in _NOISE_SLOPES]
    timbres = {"noise": sample_evenly([Bands.of(noise).timbre() for noise in noises], rng)}
    basic = []
    for name, clips in training.items():
        variants = [variant for clip in excerpts(clips, rng) for variant in _variants(clip, noises, rng)]
        structures = sample_evenly([bands.structure()[kept] for bands, kept in variants], rng)
        basic.append(learn_dictionary(structures, n_atoms, sparsity, n_iter, rng).frequent())
        timbres[f"class/{name}"] = sample_evenly([bands.timbre()[kept] for bands, kept in variants], rng)
    learned = {"basic": np.concatenate(basic)}
    for key, rows in timbres.items():
        learned |= learn_dictionary(rows, n_atoms, sparsity, n_iter, rng).named(key)
        learned[f"{key}/mean"] = rows.mean(axis=0, keepdims=True)
    return learned


def _variants(
    clip: Real, noises: Sequence[Real], rng: np.random.Generator
) -> Iterator[tuple[Bands, Boolean]]:
    """A clip as a larger or smaller source would make it, clean and in noise, with its active frames."""
    for octaves in _OCTAVE_SHIFTS:
        shifted = resample(clip, RATE * 2**octaves, RATE)
        kept = active(frame_power(shifted))
        noise = np.resize(noises[int(rng.integers(len(noises)))], len(shifted))
        yield Bands.of(shifted), kept
        yield Bands.of(shifted + noise * 10 ** (-rng.uniform(*_TRAINING_SNR) / 20)), kept


@detector(learn=_learn)
def ksvd(
    clip: Real,
    learned: Learned,
    classes: Sequence[str],
    attend: str | None,
    bandwidth: float,
    sparsity: Sparsity = 3,
    smoothing: Annotated[float, Param("seconds over which the classes are compared", 0, 3)] = 0.8,
) -> Real:
    """Sparse dictionaries on level-free Mel features: structure stands out, or the class attended to."""
    n_bands = bands_below(bandwidth)
    bands = Bands.of(clip, n_bands)
    structure = bands.structure()
    if attend is None:
        return omp(structure, _within(learned["basic"], n_bands), sparsity).size()
    keys = [f"class/{attend}", "noise", *(f"class/{name}" for name in classes if name != attend)]
    timbre = bands.timbre()
    misfits = np.stack([_misfit(timbre, learned, key, n_bands, sparsity) for key in keys], axis=1)
    structured = -np.expm1(-((np.linalg.norm(structure, axis=1) / _NOISE_STRUCTURE) ** 4))
    # Pauses and stretches of noise have little say about the sound next to them.
    say = structured * bands.power.sum(axis=1) ** 0.3
    misfits = smooth(misfits, int(smoothing * FRAME_RATE) | 1, say)
    best_rival = -_TEMPERATURE * np.log(np.exp(-misfits[:, 1:] / _TEMPERATURE).sum(axis=1))
    attention: Real = structured / (1 + np.exp(2 * (misfits[:, 0] - best_rival)))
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
