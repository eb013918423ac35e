"""The thesis's methods, in each of their forms, on input that holds little or nothing to separate."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sepbench
from sepbench.errors import NotApplicable
from tests.plugins.thesis_scenes import RATE, scenes

FORMS = [
    ("nm", {}),
    ("nm", {"order": "continuity", "kappa": 1e12}),
    ("duet", {}),
    ("sca", {}),
    ("sca", {"directions": "kmeans"}),
    ("fastica", {}),
    ("infomax", {}),
    ("infomax", {"extended": False}),
    ("cica", {}),
    ("cica", {"permutation": "direction"}),
    ("isbs", {}),
    ("isbs", {"bands": False}),
    ("np", {}),
    ("np", {"bands": False}),
]
FAULTS = {
    "none": lambda x: x,
    "first channel dead": lambda x: x * [[0], [1]],
    "second channel dead": lambda x: x * [[1], [0]],
    "duplicated": lambda x: x[[0, 0]],
    "inverted": lambda x: x[[0, 0]] * [[1], [-1]],
    "constant": np.ones_like,
    "one click": lambda x: np.eye(1, x.shape[1]) * [[1], [0.5]],
    "mostly silent": lambda x: np.pad(x, ((0, 0), (6000, 0))),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("method", "params"), FORMS)
@settings(max_examples=25)
@given(
    fault=st.sampled_from(list(FAULTS)),
    n_samples=st.sampled_from([1, 2, 100, 3000]),
    n_sources=st.sampled_from([1, 2, 2, 2, 3, 6]),
    rate=st.sampled_from([1000, 8000, RATE]),
)
def test_output_is_finite_and_no_louder_than_the_mixture_can_explain(
    method, params, fault, n_samples, n_sources, rate
):
    mixture = FAULTS[fault](scenes("huang-3")[0][0].problem.mixture[:, RATE : RATE + n_samples])
    try:
        estimates = sepbench.separate(mixture, rate, method, n_sources, **params)
    except NotApplicable:
        assert n_sources > 2
        return
    assert estimates.shape == (n_sources, mixture.shape[1])
    assert np.abs(estimates).max() <= 100 * np.abs(mixture).max()
