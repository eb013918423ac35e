import numpy as np
import pytest
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st

from sepbench import InputError
from sepbench.dsp.stft import Stft


@given(n_fft=st.integers(16, 300), overlap=st.floats(2, 8), n_samples=st.integers(1, 3000))
def test_round_trip_is_exact_and_aligned(n_fft, overlap, n_samples):
    signals = np.random.default_rng(0).standard_normal((2, n_samples))
    stft = Stft(n_fft, int(n_fft / overlap))
    np.testing.assert_allclose(stft.inverse(stft.forward(signals), n_samples), signals, atol=1e-5)


def test_forward_matches_scipy():
    signals = np.random.default_rng(0).standard_normal((2, 50_000))
    expected = scipy.signal.stft(signals, nperseg=512, noverlap=384)[2] * 256
    np.testing.assert_allclose(Stft(512, 128).forward(signals), expected, atol=1e-4)


def test_frames_that_barely_overlap_are_refused():
    with pytest.raises(InputError, match="hop=400 with n_fft=512"):
        Stft(512, 400)
