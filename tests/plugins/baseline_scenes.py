"""Real speech for the tests of the baselines and their peers."""

from functools import cache

import numpy as np

import sepbench
from sepbench.suites.loading import load_suite

RATE = 16000


@cache
def scene(suite, index=0, seconds=4):
    """The start of a built-in scene: its mixture, and its images at channel 0."""
    loaded = load_suite(suite)
    rendered = loaded.render(loaded.suite.scenes[index])
    return rendered.problem.mixture[:, : seconds * RATE], rendered.images[:, 0, : seconds * RATE]


def improvement(method, mixture, references, **params):
    estimates = sepbench.separate(mixture, RATE, method, len(references), **params)
    return sepbench.score(references, estimates, RATE, mixture).mean("sdri")


def agreement(ours, theirs):
    """How far the difference lies below the signals, in dB."""
    return 10 * np.log10(np.sum(theirs**2) / (np.sum((ours - theirs) ** 2) + 1e-30))
