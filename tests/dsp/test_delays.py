import numpy as np
import pyroomacoustics
import pytest

from sepbench.dsp.delays import (
    azimuths,
    find_delays,
    fit_delays,
    longest_delay,
    point_delays,
    steering_vectors,
)
from sepbench.dsp.stft import Stft
from tests.plugins.thesis_scenes import RATE, talkers

STFT = Stft(1024, 256)
FREQUENCIES = STFT.frequencies(RATE)
PAIR = np.array([[-0.025, 0, 0], [0.025, 0, 0]])
TRIANGLE = np.array([[-0.05, 0, 0], [0.05, 0, 0], [0, 0.08, 0]])


def test_a_later_channel_has_a_positive_delay():
    noise = np.random.default_rng(0).standard_normal(RATE)
    spectra = STFT.forward(np.array([noise, np.roll(noise, 3)]))
    assert np.median(point_delays(*spectra, FREQUENCIES)[1:100]) == pytest.approx(3 / RATE, rel=0.01)
    assert fit_delays((spectra[1] * spectra[0].conj()).sum(1), FREQUENCIES) == pytest.approx(3 / RATE)
    assert find_delays(spectra, FREQUENCIES, 1) == pytest.approx(np.array([[0, 3 / RATE]]))


def test_delays_that_alias_are_found_and_kept_with_their_source():
    delays = np.array([[0, -9.5, 4], [0, 2.25, -7], [0, 12, 1]]) / RATE
    spectra = np.einsum("fck,kft->cft", steering_vectors(delays, FREQUENCIES), STFT.forward(talkers(3)))
    found = find_delays(spectra, FREQUENCIES, 3)
    np.testing.assert_allclose(found[np.argsort(found[:, 1])], delays, atol=0.2 / RATE)


@pytest.mark.parametrize(
    ("geometry", "angles"), [(PAIR, [-50, 45]), (PAIR, [-10, 15]), (TRIANGLE, [-140, 20, 100])]
)
def test_talkers_are_located_in_a_simulated_room(geometry, angles):
    centre = np.array([2.4, 2.1, 1.3])
    room = pyroomacoustics.ShoeBox([5, 4.5, 2.7], RATE, materials=pyroomacoustics.Material(0.6), max_order=6)
    room.add_microphone_array((centre + geometry).T)
    for angle, talker in zip(np.radians(angles), talkers(len(angles)), strict=True):
        room.add_source(centre + 1.2 * np.array([np.sin(angle), np.cos(angle), 0]), talker)
    room.simulate()
    spectra = STFT.forward(room.mic_array.signals)
    delays = find_delays(spectra, FREQUENCIES, len(angles), longest_delay(geometry))
    np.testing.assert_allclose(np.sort(azimuths(delays, geometry)), angles, atol=6)


def test_silence_has_no_delay():
    assert not find_delays(np.zeros((3, 513, 4), np.complex64), FREQUENCIES, 2).any()


def test_a_delay_longer_than_the_array_allows_is_at_its_end():
    assert azimuths(np.array([[0, -1e-3], [0, 1e-3]]), PAIR) == pytest.approx([90, -90])
