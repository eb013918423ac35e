import numpy as np
import pytest
from scipy.ndimage import laplace

from sepbench.dsp.directions import unit_vectors
from sepbench_plugins.image.edges import all_edges
from sepbench_plugins.image.projection import project
from tests.plugins.thesis_scenes import panned_snr, suite_scores, talkers


@pytest.mark.parametrize("method", ["isbs", "np"])
def test_two_talkers_around_a_head(method):
    assert suite_scores("huang-2", method)[0].mean() > 7


@pytest.mark.parametrize("method", ["isbs", "np"])
def test_one_matrix_needs_talkers_on_opposite_sides(method):
    _, (opposite, same_side) = suite_scores("huang-1", method, bands=False, smooth=False)
    assert opposite > 10
    assert same_side < opposite - 5


@pytest.mark.parametrize("method", ["isbs", "np"])
@pytest.mark.parametrize("bands", [True, False])
def test_panned_talkers_give_their_images_at_channel_0(method, bands):
    assert panned_snr([[1, 0.5], [0.4, 1]], talkers(2), method, bands=bands, smooth=False) > 7


@pytest.mark.parametrize(("n_frames", "step"), [(1, 1), (40, 1), (1500, 3)])
def test_edges_are_the_laplacian_even_where_frames_are_skipped(n_frames, step):
    images = np.random.default_rng(0).random((2, 7, n_frames))
    expected = np.array([laplace(image, mode="nearest")[:, ::step] for image in images])
    np.testing.assert_allclose(all_edges(images), expected.reshape(2, 1, -1), atol=1e-12)


def test_projection_moves_edges_onto_two_lines_and_fades_those_between():
    rng = np.random.default_rng(0)
    angles = np.r_[np.repeat([0.3, 1.1], 200) + 0.01 * rng.standard_normal(400), 0.7]
    edges = unit_vectors(angles).T * rng.choice([-1, 1], 401)
    projected = project(edges[:, None].astype(np.float32), rho=100)[:, 0]
    np.testing.assert_allclose(np.unique(np.arctan2(*projected[::-1]).round(3)), [0.3, 1.1], atol=0.02)
    assert np.hypot(*projected)[:400].min() > 0.7
    assert np.hypot(*projected)[400] < 1e-4
