import inspect

import numpy as np
import pytest
from mir_eval import separation
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import resample
from scipy.signal.windows import tukey

from sepbench import InputError, metrics
from tests.metrics.material import estimates_of, in_a_room, recordings

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
FUNCTIONS = ["bss_eval_sources", "bss_eval_images", "bss_eval_sources_framewise", "bss_eval_images_framewise"]


def assert_as_mir_eval(name, *args, **options):
    ours, theirs = (getattr(module, name)(*args, **options) for module in (metrics, separation))
    for mine, other in zip(ours, theirs, strict=True):
        assert (mine.shape, mine.dtype) == (other.shape, other.dtype)
        assert_allclose(mine, other, rtol=0, atol=1e-4)
    return ours


@pytest.mark.parametrize(
    ("kind", "n_sources"), [*(("speech", n) for n in range(1, 6)), ("music", 2), ("music", 4)]
)
def test_sources_agree_with_mir_eval(kind, n_sources):
    references = recordings(n_sources, kind=kind)
    assert_as_mir_eval("bss_eval_sources", references, estimates_of(references), compute_permutation=False)


@pytest.mark.parametrize(("kind", "n_sources"), [("speech", 1), ("speech", 3), ("music", 2)])
def test_stereo_images_agree_with_mir_eval(kind, n_sources):
    images = in_a_room(recordings(n_sources, kind=kind))
    assert_as_mir_eval("bss_eval_images", images, estimates_of(images), compute_permutation=False)


def test_the_permutation_is_mir_evals():
    references = recordings(3)
    scores = assert_as_mir_eval("bss_eval_sources", references, estimates_of(references)[[1, 2, 0]])
    assert scores.perm.tolist() == [2, 0, 1]


@pytest.mark.parametrize("name", FUNCTIONS[2:])
@pytest.mark.parametrize("window", [6000, 15000, 99999])
def test_frames_agree_with_mir_eval_and_a_silent_one_is_nan(name, window):
    references = recordings(2)
    estimates = estimates_of(references)[::-1]
    if name == "bss_eval_sources_framewise":  # in the other, mir_eval leaves ISR uninitialised
        estimates[0, :6000] = 0
    assert_as_mir_eval(name, references, estimates, window, 5000, compute_permutation=window == 6000)


def test_evaluate_gives_mir_evals_keys_and_values():
    references = recordings(2, 0.5)
    ours, theirs = (module.evaluate(references, estimates_of(references)) for module in (metrics, separation))
    assert list(ours) == list(theirs)
    for key, values in theirs.items():
        assert_allclose(ours[key], values, atol=1e-4)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_signatures_are_mir_evals(name):
    ours, theirs = (inspect.signature(getattr(module, name)).parameters for module in (metrics, separation))
    assert [(p.name, p.default) for p in ours.values()] == [(p.name, p.default) for p in theirs.values()]


def test_one_dimensional_and_integer_input():
    reference = recordings(1)
    pair = [(signal[0] * 32768).astype(np.int16) for signal in (reference, estimates_of(reference))]
    scores = metrics.bss_eval_sources(*pair)
    assert_allclose(scores, separation.bss_eval_sources(*(signal / 1.0 for signal in pair)), atol=1e-4)
    assert scores.sir[0] == np.inf


def test_empty_input_warns_and_gives_empty_scores():
    with pytest.warns(UserWarning, match="empty"):
        assert [len(scores) for scores in metrics.bss_eval_sources(np.array([]), np.array([]))] == [0] * 4


def test_scores_far_above_100_db_are_still_exact():
    references = recordings(2)
    estimates = estimates_of(references, leak=1e-7, echo=0, noise=1e-8)
    assert assert_as_mir_eval("bss_eval_sources", references, estimates).sar.min() > 150


@pytest.mark.parametrize("gain", [1e-12, 1e12])
def test_levels_do_not_matter(gain):
    references = recordings(2).astype(np.float32)
    estimates = estimates_of(references).astype(np.float32)
    scaled = metrics.bss_eval_sources(references * np.float32([[gain], [1]]), estimates / np.float32(gain))
    assert_allclose(scaled, metrics.bss_eval_sources(references, estimates), atol=1e-4)


def test_inputs_are_left_alone():
    references = recordings(2)
    estimates = estimates_of(references)
    metrics.bss_eval_sources(references, estimates)
    assert_array_equal(estimates, estimates_of(recordings(2)))
    assert_array_equal(references, recordings(2))


def test_band_limited_references_give_stable_scores():
    references = resample(np.random.default_rng(3).normal(size=(2, 8000)), 32000, axis=1) * tukey(32000, 0.1)
    estimates = estimates_of(references, echo=0)
    scores = metrics.bss_eval_sources(references, estimates)
    assert_allclose(metrics.bss_eval_sources(1.1 * references, 0.7 * estimates), scores, atol=1e-3)
    assert_allclose(scores.sir, 20, atol=0.3)
    assert_allclose(scores.sar, -20 * np.log10(0.03), atol=0.3)


@pytest.mark.parametrize("pans", [[[1, 0], [0, 1]], [[1, 1], [1, -1]], [[0.9, 0.2], [0.3, 0.8]]])
def test_a_panned_source_scores_as_the_mono_source_does(pans):
    references = recordings(2)
    estimates = estimates_of(references)
    images = metrics.bss_eval_images(
        *(x[..., None] * np.array(pans)[:, None] for x in (references, estimates))
    )
    assert_allclose(images, metrics.bss_eval_images(references, estimates), atol=1e-4)


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x: x.T, r"\(sources, samples.*got \(16000, 2\); are they transposed"),
        (lambda x: x[:, :-100], r"\(2, 16000\) and \(2, 15900\)"),
        (lambda x: x * [[1], [0]], "estimate 2 is silent"),
        (
            lambda x: np.where(np.arange(16000) == 5, np.nan, x),
            r"2 NaN or infinite values, the first at \(0, 5\)",
        ),
        (lambda x: x * 1j, "real numbers"),
    ],
)
def test_bad_estimates_are_refused_with_the_figure(name, spoil, message):
    with pytest.raises(InputError, match=message):
        getattr(metrics, name)(recordings(2), spoil(recordings(2)))


def test_a_transposed_column_with_a_zero_is_not_called_silent():
    column = np.arange(50.0)[:, None]
    with pytest.raises(InputError, match="transposed"):
        metrics.bss_eval_sources(column, column)


@pytest.mark.parametrize("function", [metrics.bss_eval_images, metrics.bss_eval_v4])
def test_channels_before_samples_are_refused_before_any_memory_is_taken(function):
    images = np.broadcast_to(np.float32(1), (4, 2, 10**7))
    with pytest.raises(InputError, match=r"\(sources, samples, channels\).*transposed"):
        function(images, images)


def test_too_many_filter_coefficients_are_refused():
    images = np.ones((33, 100, 2))
    with pytest.raises(InputError, match=r"33792 filter coefficients, and the limit is 32768"):
        metrics.bss_eval_images(images, images)
