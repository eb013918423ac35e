import numpy as np
import pytest

import sepbench
from sepbench.dsp.directions import unit_vectors
from sepbench.errors import NotApplicable
from sepbench_plugins.masking.masks import share_with_neighbours
from tests.plugins.thesis_scenes import RATE, image_snr, panned_snr, scenes, suite_scores, talkers

FAR_LEFT = 2  # the place of (-70, -40) among the angles of huang-2
THESIS_FORM = {"output": "sum", "kappa": 1e6, "order": "angle", "smooth": False}


def test_nm_separates_two_talkers():
    sdr, sir = suite_scores("huang-2", "nm", output="sum")
    assert sdr.mean() > 7
    assert np.delete(sir, FAR_LEFT).mean() > 20


def test_nm_separates_three_talkers():
    assert suite_scores("huang-3", "nm", output="sum")[1].mean() > 14


def test_ordering_by_angle_fails_where_the_thesis_fails_and_continuity_mends_it():
    by_angle = suite_scores("huang-2", "nm", **THESIS_FORM)[1]
    by_continuity = suite_scores("huang-2", "nm", output="sum", order="continuity")[1]
    assert by_angle[FAR_LEFT] < 12 < 15 < np.delete(by_angle, FAR_LEFT).min()
    assert by_continuity[FAR_LEFT] > by_angle[FAR_LEFT] + 3


def test_a_higher_kappa_trades_distortion_for_interference():
    soft_sdr, soft_sir = suite_scores("huang-1", "nm", kappa=1e4, order="angle", smooth=False)
    hard_sdr, hard_sir = suite_scores("huang-1", "nm", kappa=1e7, order="angle", smooth=False)
    assert hard_sir[0] > soft_sir[0]
    assert hard_sdr[0] < soft_sdr[0]


def test_an_open_mask_passes_channel_0_or_the_sum_of_the_ears():
    mixture = scenes("huang-2")[0][0].problem.mixture
    for output, expected in (("first", mixture[0]), ("sum", mixture.sum(0))):
        estimates = sepbench.separate(mixture, RATE, "nm", kappa=0, smooth=False, output=output)
        np.testing.assert_allclose(estimates, [expected, expected], atol=1e-5 * np.abs(expected).max())


def test_nm_resolves_level_differences_a_tenth_of_a_decibel_apart():
    assert panned_snr([[1, 1], [1, 1.012]], talkers(2), "nm", smooth=False) > 6


def test_a_lone_point_among_another_sources_is_dropped():
    masks = np.zeros((2, 9, 9), np.float32)
    masks[0] = 1
    masks[:, 4, 4] = 0, 1
    share_with_neighbours(masks)
    assert masks[1].max() < 0.02
    assert masks[0, 4, 4] > 0.4


def test_duet_separates_two_talkers_at_every_pair_of_angles():
    assert suite_scores("huang-2", "duet")[0].min() > 8


@pytest.mark.parametrize("n_iter", [0, 8])
@pytest.mark.parametrize(
    ("gains", "delays"),
    [([1, 1, 1], [-1, 0, 1]), ([0.5, 1, 2], [0, 0, 0]), ([0.8, 1, 1.2], [-9, 2, 7])],
    ids=["delays alone", "attenuations alone", "delays that alias"],
)
def test_duet_shares_channel_0_among_three_sources_of_its_own_model(gains, delays, n_iter):
    sources = talkers(3)
    mixture = np.array([sources.sum(0), gains @ np.array(list(map(np.roll, sources, delays)))])
    estimates = sepbench.separate(mixture, RATE, "duet", 3, n_iter=n_iter)
    assert image_snr(sources, estimates) > 4
    np.testing.assert_allclose(estimates.sum(0), mixture[0], atol=1e-4)


@pytest.mark.parametrize("directions", ["npcm", "kmeans"])
@pytest.mark.parametrize(
    ("mixing", "least"),
    [
        ([[1, 0.6], [0.5, 1]], 40),
        ([[1, 1], [0.98, 1.02]], 40),
        ([[1, -0.6], [0.5, 1], [-0.3, 0.2]], 40),
        (unit_vectors(np.radians([10, 40, 70])).T, 8),
        (unit_vectors(np.radians([-60, 0, 60])).T, 8),
    ],
)
def test_sca_gives_the_images_at_channel_0(directions, mixing, least):
    assert panned_snr(mixing, talkers(len(mixing[0])), "sca", directions=directions) > least


def test_sca_refuses_more_subsets_than_it_can_try():
    with pytest.raises(NotApplicable, match="16 sources on 8 channels make 12870"):
        sepbench.separate(np.ones((8, 100)), RATE, "sca", 16)
