import numpy as np
import pytest
from numpy.testing import assert_allclose

from sepbench import InputError
from sepbench.dsp.rescaling import project_back
from sepbench.dsp.whitening import demix, whiten


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0]


def covariance(spectra):
    return np.einsum("ift,jft->fij", spectra, spectra.conj(), dtype=complex) / spectra.shape[-1]


@pytest.mark.parametrize("level", [1e-12, 1, 1e12])
def test_components_are_white_at_any_level(level):
    spectra = demix(noise(9, 3, 3), noise(3, 9, 200, seed=1)) * np.float32(level)
    whitened, matrix = whiten(spectra)
    assert whitened.dtype == matrix.dtype == np.complex64
    assert_allclose(covariance(whitened), np.broadcast_to(np.eye(3), (9, 3, 3)), atol=1e-4)
    assert_allclose(np.einsum("fij,jft->ift", matrix, spectra), whitened, atol=1e-4)


def test_channels_that_differ_by_minus_80_db_are_told_apart():
    common, difference = noise(2, 4, 500)
    whitened = whiten(np.stack([common, common + 1e-4 * difference])).spectra
    assert_allclose(covariance(whitened), np.broadcast_to(np.eye(2), (4, 2, 2)), atol=1e-2)


def test_real_signals_stay_real_and_keep_the_strongest():
    signals = noise(3, 5000).real * np.float32([[0.1], [10], [1]])
    whitened, matrix = whiten(signals, 2)
    assert whitened.dtype == np.float32
    assert_allclose(abs(matrix), [[0, 0.1, 0], [0, 0, 1]], atol=0.03)


@pytest.mark.parametrize("gain", [0, 1, -0.3])
def test_what_the_data_lacks_is_zero(gain):
    spectra = noise(1, 5, 100) * np.float32([1, gain])[:, None, None]
    spectra[:, 2] = 0
    powers = np.mean(abs(whiten(spectra).spectra) ** 2, axis=-1)
    assert_allclose(powers, [[1, 1, 0, 1, 1], [0] * 5], rtol=1e-5)


def test_too_many_components_are_refused():
    with pytest.raises(InputError, match="2 channels, got 3"):
        whiten(noise(2, 5, 10), 3)


def test_projection_back_undoes_any_scale():
    sources, mixing = noise(3, 6, 50), noise(6, 3, 3, seed=1)
    scales = noise(3, 6, 1, seed=2) * np.float32([1e-3, 1, 1e3])[:, None, None]
    images = project_back(sources * scales, demix(mixing, sources)[0])
    assert_allclose(images, mixing[:, 0].T[..., None] * sources, atol=1e-4)


def test_identical_sources_share_an_image_and_a_silent_one_has_none():
    signal = noise(1000).real
    images = project_back(np.stack([signal, -3 * signal, 0 * signal]), 2 * signal)
    assert_allclose(images, [signal, signal, 0 * signal], atol=1e-3)


def test_nearly_identical_sources_do_not_give_loud_images_that_cancel():
    first, second = noise(2, 1000).real
    images = project_back(np.stack([first, first + 1e-3 * second]), first + second)
    assert np.linalg.norm(images) < np.linalg.norm(first + second)
