import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sepbench.dsp.directions import kmeans_lines, peak_angles, projection_lines, row_histograms, spread_frames


@given(n_frames=st.integers(1, 3000), limit=st.integers(1, 600))
def test_spread_frames_cover_the_whole_clip(n_frames, limit):
    frames = spread_frames(np.arange(n_frames), limit)
    assert min(n_frames, limit) / 2 <= len(frames) <= limit
    assert n_frames - frames[-1] <= np.ceil(n_frames / limit)


def test_row_histograms_match_numpy():
    rng = np.random.default_rng(0)
    cells, weights = rng.integers(5, size=(3, 50)), rng.random((3, 50))
    expected = [
        np.histogram(row, np.arange(7), weights=each)[0] for row, each in zip(cells, weights, strict=True)
    ]
    np.testing.assert_allclose(row_histograms(cells, weights, 6), expected, rtol=1e-6)


@pytest.mark.parametrize("gap", [0.002, 0.05, 0.6])
def test_a_weak_peak_beats_the_shoulder_of_a_strong_one_at_any_scale(gap):
    centres = 0.4 + gap * np.repeat([0, 1], [3000, 1000])
    angles = centres + 0.05 * gap * np.random.default_rng(0).laplace(size=(1, 4000))
    np.testing.assert_allclose(
        peak_angles(angles, np.ones_like(angles), 2), [[0.4, 0.4 + gap]], atol=0.05 * gap
    )


@pytest.mark.parametrize("method", ["npcm", "kmeans"])
def test_four_lines_are_found_in_three_dimensions_among_stray_points(method):
    rng = np.random.default_rng(0)
    true = np.array([[1, 0, 0], [0.6, 0.8, 0], [0, -0.6, 0.8], [0.6, 0, -0.8]])
    points = rng.choice(true, 2000) * rng.choice([-1, 1], (2000, 1)) + 0.01 * rng.standard_normal((2000, 3))
    points[:300] = rng.standard_normal((300, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    weights = np.ones(2000)
    found = (
        projection_lines(points, weights, 4) if method == "npcm" else kmeans_lines(points, weights, 4, rng)
    )
    assert np.abs(true @ found.T).max(1).min() > np.cos(np.radians(0.5))
