import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import orthogonal_mp

from sepbench.saliency.ksvd import Dictionary, ksvd, unit_rows
from sepbench.saliency.mel import mel_power
from sepbench.saliency.omp import omp
from tests.saliency.material import unseen


@pytest.mark.parametrize("sparsity", [1, 3, 6])
def test_omp_gives_scikit_learns_coefficients(sparsity):
    frames = unit_rows(mel_power(unseen("speech")) ** 0.5)[20:]
    atoms = unit_rows(np.random.default_rng(0).standard_normal((256, 24)))
    expected = orthogonal_mp(atoms.T, frames.T.astype(float), n_nonzero_coefs=sparsity).T
    np.testing.assert_allclose(omp(frames, atoms, sparsity).dense(256), expected, atol=1e-4)


@given(st.integers(1, 12), st.integers(1, 20), st.integers(1, 8), st.integers(0, 1000))
def test_the_residual_is_what_the_code_leaves_even_with_repeated_atoms(size, n_atoms, sparsity, seed):
    rng = np.random.default_rng(seed)
    atoms = np.tile(unit_rows(rng.standard_normal((n_atoms, size))), (2, 1))
    signals = np.vstack([rng.standard_normal((5, size)), np.zeros(size), 3 * atoms[0]])
    code = omp(signals, atoms, sparsity)
    left = signals - code.dense(len(atoms)) @ atoms
    np.testing.assert_allclose(code.residuals, (left**2).sum(axis=1), atol=1e-3)
    assert np.count_nonzero(code.weights[-2:], axis=1).tolist() == [0, 1]


def test_ksvd_recovers_a_planted_dictionary():
    rng = np.random.default_rng(0)
    planted = unit_rows(rng.standard_normal((40, 24)))
    signals = np.einsum(
        "sk,skd->sd", rng.standard_normal((2000, 3)), planted[rng.integers(40, size=(2000, 3))]
    )
    learned = ksvd(signals, 40, 3, 60, rng).atoms
    assert np.mean(np.abs(planted @ learned.T).max(axis=1) > 0.99) >= 0.85


def test_only_atoms_used_over_three_times_the_mean_are_frequent():
    atoms = np.eye(20)
    usage = np.array([30, 31, 88, *[3] * 17])  # the mean is 10
    np.testing.assert_array_equal(Dictionary(atoms, usage).frequent(), atoms[[2, 1]])
    assert len(Dictionary(atoms, np.ones(20, int)).frequent()) == 1
