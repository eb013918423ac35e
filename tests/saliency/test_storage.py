import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest

from sepbench import InputError, saliency
from sepbench.saliency.frames import RATE
from tests.saliency.material import METHODS, model, unseen

FIXTURE = Path(__file__).parents[1] / "fixtures" / "v1" / "saliency.npz"


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_model_gives_the_same_curve(method, tmp_path):
    model(method).save(tmp_path / "model")
    loaded = saliency.load(tmp_path / "model")
    assert loaded.classes == ("speech", "cat", "bird")
    np.testing.assert_array_equal(*(m.curve(unseen("cat"), RATE, "cat") for m in (loaded, model(method))))


def test_every_release_opens_a_version_1_model():
    """If this fails, users' models have changed meaning. Never regenerate the file or the values."""
    old = saliency.load(FIXTURE)
    seconds = np.arange(RATE) / RATE
    glide = np.sign(np.sin(2 * np.pi * (300 * seconds + 200 * seconds**2) + 0.1))
    assert old.classes == ("speech", "cat")
    means = [old.curve(glide, RATE, attend).values.mean() for attend in (None, "speech", "cat")]
    assert means == pytest.approx([30.25, 0.3504, 0.6106], rel=0.01)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"method": "mine.py:detect"}, "may not run the file"),
        ({"method": "gone"}, "unknown method 'gone'"),
        ({"params": {"sparsity": 10**9}}, "sparsity must be"),
        ({"learned": {}}, "is damaged"),
        ({"learned": {"basic": np.array([print])}}, "is not a saliency model"),
    ],
)
def test_a_model_that_cannot_be_trusted_is_refused(change, message, tmp_path):
    dataclasses.replace(saliency.load(FIXTURE), **change).save(tmp_path / "bad.npz")
    with pytest.raises(InputError, match=f"bad.npz.*{message}"):
        saliency.load(tmp_path / "bad.npz")


def test_a_later_version_asks_for_an_upgrade(tmp_path):
    np.savez(tmp_path / "new.npz", header=np.bytes_(json.dumps({"version": 2})))
    with pytest.raises(InputError, match=r"version 2 model.*Upgrade"):
        saliency.load(tmp_path / "new.npz")


@pytest.mark.parametrize("length", [0, 100, -30])
def test_a_truncated_model_is_refused(length, tmp_path):
    (tmp_path / "cut.npz").write_bytes(FIXTURE.read_bytes()[:length])
    with pytest.raises(InputError, match=r"cut.npz is not a saliency model"):
        saliency.load(tmp_path / "cut.npz")
