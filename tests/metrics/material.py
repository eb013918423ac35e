"""Real recordings from the starter corpus, plausible estimates of them, and the independent scorers."""

import importlib.util
from functools import cache
from pathlib import Path

import numpy as np

import sepbench
from sepbench.audio import audio_files, read_audio

RATE = 16000
CORPUS = Path(sepbench.__file__).with_name("data")


@cache
def _recordings(kind):
    return [read_audio(path).samples[0].astype(float) for path in audio_files(CORPUS / kind)]


def recordings(n_sources, seconds=1.0, kind="speech"):
    """`(sources, samples)` at equal levels."""
    clips = np.stack([clip[RATE : RATE + int(seconds * RATE)] for clip in _recordings(kind)[:n_sources]])
    return 0.05 * clips / clips.std(axis=1, keepdims=True)


def in_a_room(sources):
    """`(sources, samples, 2)`: each source through two decaying random responses."""
    responses = np.random.default_rng(1).normal(size=(len(sources), 2, 1200)) * np.exp(-np.arange(1200) / 300)
    responses[..., 0] = 20
    images = [
        [np.convolve(source, response / 20)[: len(source)] for response in pair]
        for source, pair in zip(sources, responses, strict=True)
    ]
    return np.transpose(images, (0, 2, 1))


def estimates_of(references, leak=0.1, echo=0.2, noise=0.03):
    """References with samples on axis 1, plus interference, a short echo and noise."""
    leaked = references + leak * (references.sum(axis=0) - references)
    hiss = np.random.default_rng(0).normal(size=references.shape)
    return leaked + echo * np.roll(leaked, 7, axis=1) + noise * references.std() * hiss


@cache
def museval_metrics():
    """`museval.metrics` alone: the package's own import stops without ffmpeg."""
    folder = importlib.util.find_spec("museval").submodule_search_locations[0]
    spec = importlib.util.spec_from_file_location("museval_metrics", Path(folder, "metrics.py"))
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
