"""Scenes and checks that the tests of the thesis's methods share."""

from functools import cache

import numpy as np

import sepbench
from sepbench.metrics import bss_eval_sources
from sepbench.suites.loading import load_suite

RATE = 16000


@cache
def scenes(suite, count=2):
    """The first `count` scenes at each set of angles, in the suite's order."""
    loaded = load_suite(suite)
    by_angles = {}
    for scene in loaded.suite.scenes:
        by_angles.setdefault(scene.conditions.get("angles"), []).append(scene)
    return [[loaded.render(scene) for scene in group[:count]] for group in by_angles.values()]


def talkers(n_sources):
    """Dry speech `(n_sources, samples)` at unit power."""
    dry = scenes("huang-3")[0][0].dry[:n_sources]
    return dry / dry.std(1, keepdims=True)


@cache
def suite_scores(suite, method, **params):
    """The mean SDR and the mean SIR against dry sources, at each set of angles."""

    def score(scene):
        estimates = sepbench.separate(scene.problem.mixture, RATE, method, len(scene.dry), **params)
        return np.mean(bss_eval_sources(scene.dry, estimates)[:2], axis=1)

    return np.array([np.mean([score(scene) for scene in group], axis=0) for group in scenes(suite)]).T


def image_snr(images, estimates):
    """The worst source's SNR in dB. Nothing is forgiven but the order: no gain, sign or delay."""
    errors = np.sum((images[:, None] - estimates) ** 2, axis=-1).min(1)
    return (10 * np.log10(np.sum(images**2, axis=-1) / errors)).min()


def panned_snr(mixing, sources, method, **params):
    mixing = np.asarray(mixing)
    estimates = sepbench.separate(mixing @ sources, RATE, method, len(sources), **params)
    return image_snr(mixing[0, :, None] * sources, estimates)
