"""Sparse coding and dictionary learning beside their peers, and the mapping of long recordings."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from ksvd import ApproximateKSVD
from sklearn.linear_model import orthogonal_mp_gram

from benchmarks.harness import SEPBENCH, Measurement, best_time, peak_mb, time_command
from sepbench import saliency
from sepbench.arrays import Real
from sepbench.audio import audio_files, read_audio, resample
from sepbench.saliency.frames import RATE
from sepbench.saliency.ksvd import ksvd, unit_rows
from sepbench.saliency.mel import mel_power
from sepbench.saliency.omp import omp

N_ATOMS, SPARSITY, N_ITER = 256, 3, 10


def measure(data: Path) -> Iterator[Measurement]:
    clips = [read_audio(path).samples[0] for path in audio_files(data / "speech")]
    speech = np.concatenate(clips)
    frames = np.random.default_rng(0).permutation(unit_rows(np.sqrt(mel_power(speech))))
    atoms = _learn(frames[:2000])
    for n_frames in (100, 10_000, 100_000):
        yield _coding(np.resize(frames[2000:], (n_frames, frames.shape[1])), atoms)
    for n_frames in (1000, 10_000):
        yield _learning(frames[:n_frames])
    learn = partial(saliency.learn, {"a": clips[::2], "b": clips[1::2]}, RATE)
    size = f"2 classes, {len(speech) / RATE:.0f} s"
    yield Measurement("saliency.learn", size, best_time(learn), peak_mb=peak_mb(learn))
    curve = partial(saliency.default_model().curve, speech[: 10 * RATE], RATE, "speech")
    yield Measurement("saliency curve, attending", "10 s", best_time(curve), peak_mb=peak_mb(curve))
    yield from _mapping(speech[: 60 * RATE])


def _learn(frames: Real) -> Real:
    return ksvd(frames, N_ATOMS, SPARSITY, N_ITER, np.random.default_rng(0)).atoms


def _coding(frames: Real, atoms: Real) -> Measurement:
    expected = []

    def peer() -> None:
        expected.append(orthogonal_mp_gram(atoms @ atoms.T, atoms @ frames.T, n_nonzero_coefs=SPARSITY).T)

    ours = partial(omp, frames, atoms, SPARSITY)
    seconds, peer_seconds = best_time(ours), best_time(peer)
    same = np.mean(np.abs(ours().dense(N_ATOMS) - expected[0]).max(axis=1) < 1e-3)
    return Measurement(
        "OMP",
        f"{len(frames):,} frames",
        seconds,
        peak_mb=peak_mb(ours),
        peer="scikit-learn",
        peer_seconds=peer_seconds,
        target="20x",
        met=bool(peer_seconds >= 20 * seconds and same > 0.999),
        note=f"the same coefficients in {same:.2%} of frames",
    )


def _learning(frames: Real) -> Measurement:
    peer = ApproximateKSVD(N_ATOMS, max_iter=N_ITER, transform_n_nonzero_coefs=SPARSITY)
    np.random.seed(0)  # noqa: NPY002 - the peer draws from the global generator
    seconds, peer_seconds = best_time(lambda: _learn(frames)), best_time(lambda: peer.fit(frames))
    error, peer_error = (
        np.sqrt(omp(frames, atoms, SPARSITY).residuals.mean()) for atoms in (_learn(frames), peer.components_)
    )
    return Measurement(
        "K-SVD",
        f"{len(frames):,} frames",
        seconds,
        peak_mb=peak_mb(lambda: _learn(frames)),
        peer="ksvd",
        peer_seconds=peer_seconds,
        target="10x",
        met=bool(peer_seconds >= 10 * seconds and error <= peer_error),
        note=f"relative error {error:.3f}, against {peer_error:.3f}",
    )


def _mapping(minute: Real) -> Iterator[Measurement]:
    for minutes, rate, n_channels in ((6, RATE, 1), (60, RATE, 1), (60, 44_100, 2)):
        block = np.tile(resample(minute, RATE, rate)[:, None], n_channels)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "long.wav")
            with soundfile.SoundFile(path, "w", rate, n_channels) as file:
                for _ in range(minutes):
                    file.write(block)
            for options in ((), ("--attend", "speech")):
                seconds, megabytes = time_command([SEPBENCH, "saliency", "map", path, "-o", folder, *options])
                yield Measurement(
                    " ".join(("saliency map", *options)),
                    f"{minutes} min, {n_channels} ch, {rate / 1000:g} kHz",
                    seconds,
                    interface="CLI",
                    peak_mb=megabytes,
                    target="5 s",
                    met=seconds <= 5,
                    note="with start-up, CSV and figure",
                )
