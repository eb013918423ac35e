import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sepbench
from sepbench.plugin.registry import load_plugin
from tests.plugins.baseline_scenes import RATE, agreement, improvement, scene

OURS = {
    "pra-auxiva": "auxiva",
    "pra-ilrma": "ilrma",
    "pra-fastmnmf2": "fastmnmf",
    "ssspy-cacgmm": "cacgmm",
    "ssspy-hva": "hva",
    "ssspy-pds-iva": "pds-iva",
}
every_peer = pytest.mark.parametrize("peer", OURS)


@every_peer
def test_parameters_and_defaults_are_ours(peer):
    theirs, ours = (
        {each.name: each.default for each in load_plugin(name).parameters} for name in (peer, OURS[peer])
    )
    assert theirs == ours


@every_peer
def test_estimates_add_up_to_channel_0_with_no_delay(peer):
    mixture, _ = scene("demo", seconds=1)
    total = sepbench.separate(mixture, RATE, peer, n_iter=2, n_fft=256).sum(axis=0)
    assert agreement(total, mixture[0]) > max(
        15, *(agreement(np.roll(total, lag), mixture[0]) for lag in (-1, 1))
    )


@every_peer
def test_the_seed_decides_the_output_and_spares_the_global_generator(peer):
    mixture, _ = scene("array-4", seconds=1)
    generator = np.random.get_bit_generator()
    position = generator.state["state"]["pos"]
    first, again, other = (
        sepbench.separate(mixture, RATE, peer, 2, seed, n_iter=2, n_fft=128) for seed in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert np.array_equal(first, other) == (OURS[peer] in ("auxiva", "hva", "pds-iva"))
    assert np.random.get_bit_generator() is generator
    assert generator.state["state"]["pos"] == position


@pytest.mark.parametrize(
    ("peer", "params"),
    [
        ("ssspy-hva", {"attenuation": 0.7, "relaxation": 1.2}),
        ("ssspy-pds-iva", {"lambda1": 0.7, "relaxation": 1.2}),
        ("ssspy-pds-iva", {}),
    ],
)
def test_primal_dual_parameters_mean_the_same(peer, params):
    mixture, _ = scene("demo", seconds=1)
    ours, theirs = (
        sepbench.separate(mixture, RATE, name, n_iter=10, n_fft=256, **params) for name in (OURS[peer], peer)
    )
    assert agreement(ours, theirs) > 50


@pytest.mark.parametrize("peer", ["pra-auxiva", "pra-ilrma", "pra-fastmnmf2", "ssspy-cacgmm"])
def test_our_baselines_are_as_good(peer):
    ours, theirs = (
        np.mean([improvement(name, *scene("small-array", index), n_iter=20) for index in range(3)])
        for name in (OURS[peer], peer)
    )
    assert ours > theirs - 0.5


@pytest.mark.parametrize("peer", ["pra-auxiva", "pra-ilrma", "pra-fastmnmf2"])
def test_a_breakdown_is_a_clear_error(peer):
    with pytest.raises(sepbench.InputError, match="dead or duplicated channel"):
        sepbench.separate(scene("demo", seconds=1)[0][[0, 0]], RATE, peer, n_iter=5)
