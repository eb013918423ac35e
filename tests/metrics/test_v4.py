import numpy as np
import pytest
from numpy.testing import assert_allclose

from sepbench import InputError
from sepbench.audio import resample
from sepbench.metrics import bss_eval_v4
from tests.metrics.material import estimates_of, in_a_room, museval_metrics, recordings


@pytest.mark.parametrize(
    ("kind", "stereo", "win", "hop"),
    [("music", True, 8000, 8000), ("speech", False, 7001, 3000.5), ("speech", False, np.inf, np.inf)],
)
def test_frames_agree_with_museval(kind, stereo, win, hop):
    references = in_a_room(recordings(2, 2, kind)) if stereo else recordings(3, 2, kind)
    references[0, 7000:16000] = 0
    estimates = estimates_of(references)
    theirs = museval_metrics().bss_eval(references, estimates, win, hop)[:4]
    assert_allclose(bss_eval_v4(references, estimates, win, hop), theirs, rtol=0, atol=1e-3)


def test_muting_an_estimate_costs_it_those_frames_and_leaves_the_others_alone():
    references = recordings(2, 2)
    estimates = estimates_of(references)
    before = np.array(bss_eval_v4(references, estimates, 8000, 8000))
    estimates[1, :16000] = 0
    after = np.array(bss_eval_v4(references, estimates, 8000, 8000))
    assert_allclose(after[:, 0], before[:, 0], atol=1e-6)
    assert (after[:, 1, :2] == -np.inf).all()
    assert np.isfinite(after[:, 1, 2:]).all()


def test_an_absent_instrument_leaves_the_others_their_scores():
    references = recordings(3, 2)
    references[1] = 0
    estimates = estimates_of(references)
    scores = np.array(bss_eval_v4(references, estimates, 8000, 8000))
    assert np.isnan(scores[:, 1]).all()
    assert_allclose(scores[:, ::2], bss_eval_v4(references[::2], estimates[::2], 8000, 8000), atol=1e-6)


def test_band_limited_references_give_stable_and_sensible_frames():
    narrow = recordings(2) * np.hanning(16000) ** 0.2
    references = resample(narrow, 1, 3)
    estimates = estimates_of(references, echo=0)
    scores = bss_eval_v4(references, estimates, 16000, 16000)
    assert_allclose(bss_eval_v4(1.1 * references, 1.1 * estimates, 16000, 16000), scores, atol=1e-3)
    # The leak is at -20 dB over the track. Unregularised filters ring, and give about 0 dB.
    assert_allclose(scores.sir, 20, atol=7)
    assert scores.sar.min() > 15


@pytest.mark.parametrize("hop", [0, -1, np.nan, "1"])
def test_a_bad_hop_is_refused(hop):
    with pytest.raises(InputError, match="hop must be"):
        bss_eval_v4(recordings(1), recordings(1), 100, hop)
