from itertools import permutations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sepbench.metrics.decomposition import decompose
from sepbench.metrics.matching import best_match
from sepbench.metrics.toeplitz import fit

seeds = st.integers(0, 2**32 - 1)


def delayed_copies(signals, n_taps):
    """`(samples + taps - 1, signals * taps)`"""
    return np.array([np.pad(row, (k, n_taps - 1 - k)) for row in signals for k in range(n_taps)]).T


@given(seeds, st.integers(1, 3), st.integers(1, 2), st.integers(1, 9), st.sampled_from([200, 4089, 45000]))
def test_energies_and_filters_are_those_of_dense_least_squares(seed, n_sources, n_channels, n_taps, length):
    rng = np.random.default_rng(seed)
    references = rng.normal(size=(n_sources, n_channels, length)).cumsum(axis=-1)
    estimates = rng.normal(size=(1, n_channels, length)) + np.roll(references.sum(axis=0), 1, axis=-1)
    parts = decompose(references, estimates, n_taps, with_filters=True)

    estimate = np.pad(estimates[0], ((0, 0), (0, n_taps - 1))).T
    own, joint = (delayed_copies(x.reshape(-1, length), n_taps) for x in (references[-1], references))
    own_filters, joint_filters = (np.linalg.lstsq(basis, estimate)[0] for basis in (own, joint))
    target, explained = own @ own_filters, joint @ joint_filters
    image = own[:, ::n_taps]
    assert_allclose(parts.target[-1], np.sum(target**2), rtol=1e-6)
    assert_allclose(parts.interference[-1], np.sum((explained - target) ** 2), rtol=1e-6)
    assert_allclose(parts.artefacts, np.sum((estimate - explained) ** 2), rtol=1e-6)
    assert_allclose(parts.error[-1], np.sum((estimate - image) ** 2), rtol=1e-6)
    assert_allclose(parts.spatial[-1], np.sum((target - image) ** 2), rtol=1e-4)
    assert_allclose(parts.joint_filters.reshape(n_channels, -1), joint_filters.T, atol=1e-6)
    assert_allclose(parts.own_filters[-1].reshape(n_channels, -1), own_filters.T, atol=1e-6)


def test_a_breakdown_is_met_with_a_larger_ridge():
    # A constant's correlations, spoilt so that the matrix has a slightly negative eigenvalue.
    auto = np.array([[[1, 1 + 1e-11, 1]]])
    assert_allclose(fit(auto, np.ones((1, 1, 3))).explained, 1, atol=1e-6)


def test_lost_dimensions_count_a_duplicated_reference_but_not_a_dead_one():
    noise = np.random.default_rng(0).normal(size=(1, 1, 5000))
    assert 400 < decompose(np.vstack([noise, noise]), noise, 512).lost_dimensions < 620
    assert decompose(np.vstack([noise, 0 * noise]), noise, 512).lost_dimensions < 1e-6


@given(seeds, st.integers(1, 5), st.integers(0, 2))
def test_the_match_is_the_best_of_all(seed, n_references, surplus):
    scores = np.random.default_rng(seed).normal(size=(n_references, n_references + surplus))
    rows = np.arange(n_references)
    best = max(
        permutations(range(scores.shape[1]), n_references), key=lambda order: scores[rows, order].sum()
    )
    assert tuple(best_match(scores)) == best


def test_equal_estimates_keep_their_order():
    assert best_match(np.tile([[3.0], [-1.0], [np.inf]], 3)).tolist() == [0, 1, 2]
