import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from sepbench.dsp.delays import steering_vectors
from sepbench.dsp.permutation import (
    align_by_both,
    align_by_correlation,
    align_by_direction,
    best_orders,
    reorder,
)
from sepbench.dsp.stft import Stft
from tests.plugins.thesis_scenes import RATE, talkers

STFT = Stft(1024, 256)
FREQUENCIES = STFT.frequencies(RATE)
ALIGNERS = {
    "correlation": lambda power, mixing: align_by_correlation(power),
    "direction": lambda power, mixing: align_by_direction(mixing, FREQUENCIES),
    "both": lambda power, mixing: align_by_both(power, mixing, FREQUENCIES),
}


def shuffled(n_sources, block):
    """An order that changes every `block` bins."""
    orders = np.random.default_rng(0).permuted(np.tile(np.arange(n_sources), (513, 1)), axis=1)
    return np.repeat(orders, block, axis=0)[:513]


def share_aligned(shuffle, order):
    sources = np.take_along_axis(shuffle, order, 1)
    return np.unique(sources, axis=0, return_counts=True)[1].max() / len(sources)


def mixing_of(n_sources):
    """Delays that alias from about 1 kHz, with a random scale and phase in each bin."""
    delays = np.outer(np.linspace(-5e-4, 4e-4, n_sources), [0, 1])
    scales = np.random.default_rng(1).standard_normal((513, 1, n_sources, 2)).view(complex)[..., 0]
    return steering_vectors(delays, FREQUENCIES) * scales


@pytest.mark.parametrize("block", [1, 37, 130])
@pytest.mark.parametrize("n_sources", [1, 2, 3])
@pytest.mark.parametrize("name", ALIGNERS)
def test_shuffled_bins_and_swapped_blocks_of_speech_are_put_back(name, n_sources, block):
    shuffle = shuffled(n_sources, block)
    power = reorder(np.abs(STFT.forward(talkers(n_sources))) ** 2, shuffle)
    mixing = np.take_along_axis(mixing_of(n_sources), shuffle[:, None], 2)
    assert share_aligned(shuffle, ALIGNERS[name](power, mixing)) > 0.95


@pytest.mark.parametrize("cue", ["activity", "direction"])
def test_both_needs_only_one_of_its_cues(cue):
    shuffle = shuffled(2, 1)
    power, mixing = np.ones((2, 513, 50)), np.ones((513, 2, 2), complex)
    if cue == "activity":
        power = reorder(np.abs(STFT.forward(talkers(2))) ** 2, shuffle)
    else:
        mixing = np.take_along_axis(mixing_of(2), shuffle[:, None], 2)
    assert share_aligned(shuffle, align_by_both(power, mixing, FREQUENCIES)) > 0.9


def test_a_start_keeps_its_labels_and_loses_its_mistakes():
    power = np.abs(STFT.forward(talkers(3))) ** 2
    start = np.tile([2, 0, 1], (513, 1))
    start[::7] = [0, 1, 2]
    assert (align_by_correlation(power, start) == [2, 0, 1]).all(1).mean() > 0.97


@given(
    n_sources=st.integers(1, 7), n_bins=st.integers(1, 150), n_frames=st.integers(1, 5), level=st.booleans()
)
def test_every_bin_gets_a_permutation(n_sources, n_bins, n_frames, level):
    order = align_by_correlation(level * np.random.default_rng(0).random((n_sources, n_bins, n_frames)))
    assert np.array_equal(np.sort(order), np.tile(np.arange(n_sources), (n_bins, 1)))


@pytest.mark.parametrize("n_sources", range(1, 8))
def test_best_orders_solve_the_assignment_problem(n_sources):
    scores = np.random.default_rng(0).random((20, n_sources, n_sources))
    assert np.array_equal(best_orders(scores), [linear_sum_assignment(each, True)[1] for each in scores])
