"""The packed float32 kernels, against the plain formulas in double precision."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sepbench.dsp.covariances import frame_powers, outer_products, output_powers, weighted_covariances
from sepbench.dsp.hermitian import invert
from sepbench.dsp.projection import channel_demixer, iterative_projection
from sepbench.dsp.whitening import demix, whiten
from tests.dsp.test_whitening import noise

# Sizes that fill no tile evenly.
BINS, FRAMES = 301, 37
shapes = pytest.mark.parametrize(("n_channels", "n_sources"), [(1, 1), (2, 2), (3, 2), (8, 8)])


def packed(matrices):
    return np.moveaxis(matrices.real + matrices.imag, -3, -1).astype(np.float32, order="C")


def covariances_of(spectra, weights):
    return np.einsum("tnf,ift,jft->nfij", weights, spectra, spectra.conj()) / FRAMES


def random_weights(n_sources):
    return np.random.default_rng(3).uniform(0.1, 2, (FRAMES, n_sources, BINS))


@shapes
def test_powers(n_channels, n_sources):
    spectra, demixer = noise(n_channels, BINS, FRAMES), noise(BINS, n_sources, n_channels, seed=1)
    expected = abs(np.einsum("fnc,cft->tnf", demixer, spectra)) ** 2
    products = outer_products(spectra)
    assert_allclose(output_powers(products, demixer), expected, atol=1e-4 * expected.mean())
    assert_allclose(frame_powers(products, demixer), expected.sum(axis=2), rtol=1e-4)


def test_the_power_of_a_cancelled_source_stays_positive():
    steering = noise(2, BINS, 1)
    blocker = np.stack([steering[1], -steering[0]], axis=-1)
    assert output_powers(outer_products(steering * noise(BINS, FRAMES)), blocker).min() > 0


@shapes
def test_weighted_covariances(n_channels, n_sources):
    spectra, weights = noise(n_channels, BINS, FRAMES), random_weights(n_sources)
    products = outer_products(spectra)
    assert_allclose(
        weighted_covariances(products, weights), packed(covariances_of(spectra, weights)), atol=1e-4
    )
    shared = packed(covariances_of(spectra, weights[..., :1]))
    assert_allclose(weighted_covariances(products, weights[..., 0]), shared, atol=1e-4)


@shapes
def test_inverses(n_channels, n_sources):
    matrices = covariances_of(noise(n_channels, BINS, FRAMES), random_weights(n_sources))
    inverses, log_determinants = invert(packed(matrices))
    assert_allclose(inverses, packed(np.linalg.inv(matrices)), atol=1e-4)
    assert_allclose(log_determinants, -np.linalg.slogdet(matrices)[1], atol=1e-4)


@shapes
def test_iterative_projection(n_channels, n_sources):
    matrices = covariances_of(noise(n_channels, BINS, FRAMES), random_weights(n_sources))
    demixer = noise(BINS, n_sources, n_channels, seed=1)
    updated = iterative_projection(demixer, packed(matrices))
    expected = demixer.astype(complex)
    for n, covariance in enumerate(matrices):
        steering = np.linalg.pinv(expected)[..., [n]]
        column = np.linalg.solve(covariance, steering)
        expected[:, [n]] = (column / np.sqrt(steering.conj().mT @ column)).conj().mT
    assert_allclose(updated, expected, atol=1e-3)


def test_the_channel_demixer_gives_back_the_channels():
    spectra = noise(3, BINS, FRAMES)
    whitened, whitening = whiten(spectra)
    assert_allclose(demix(channel_demixer(whitening, 2), whitened), spectra[:2], atol=1e-4)
