from contextlib import suppress
from itertools import combinations
from pathlib import Path
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sepbench.errors import InputError
from sepbench.suites.azimuths import RandomAzimuths
from sepbench.suites.library import Library
from sepbench.suites.loading import load_suite, suite_name
from sepbench.suites.mixes import MixTable

VERSION_1 = Path(__file__).parents[1] / "fixtures/v1/suite.toml"
HEAD = "version = 1\n[[scenes]]\n"
PAIR = HEAD + "azimuths = [0, 30]\n"


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "mine.toml"

    def load(content):
        path.write_bytes(content.encode())
        return load_suite(path)

    return load


def test_a_version_1_file_opens():
    loaded = load_suite(VERSION_1)
    suite = loaded.suite
    assert (suite.name, suite.hidden, suite.methods) == ("first-format", True, ("auxiva:n_iter=20", "duet"))
    assert suite_name(VERSION_1) == "first-format"
    assert (suite.definition.channel, suite.definition.filter_length, suite.definition.rank_by) == (
        1,
        256,
        "sir",
    )
    assert {scene.name: loaded.render(scene).images.shape for scene in suite.scenes} == {
        **{f"head-{number}": (2, 2, 4000) for number in range(1, 9)},
        **{f"room-{number}": (2, 3, 8000) for number in (1, 2)},
        "panned-1": (2, 2, 1600),
        "listed": (2, 1, 400),
        "second half": (2, 1, 400),
        "take": (2, 1, 800),
    }
    assert suite.scenes[7].conditions == {"angles": "(10,60)", "snr": "30", "sources": "2", "sexes": "f+m"}
    assert suite.scenes[9].conditions.items() >= {"rt60": "0.15", "floor": "2"}.items()


def test_a_room_takes_positions_and_tells_plugins_its_array_alone(load):
    loaded = load(
        HEAD + "count = 1\nseconds = 0.5\nroom = { rt60 = 0, positions = [[1, 2, 1.4], [5, 2, 1.4]] }"
    )
    (scene,) = loaded.suite.scenes
    assert scene.recipe.space.positions == ((1, 2, 1.4), (5, 2, 1.4))
    np.testing.assert_array_equal(loaded.render(scene).problem.geometry, [[-0.025, 0, 0], [0.025, 0, 0]])


def test_a_scene_too_large_to_render_is_refused_at_loading():
    table = MixTable(name="long", azimuths=[[-30, 30]], seconds=3600, sample_rate=48000)
    with pytest.raises(InputError, match="691,200,000 samples, and the limit is 536,870,912"):
        next(table.expand(Library(Path(), {})))


def test_a_file_from_windows_gives_the_same_suite(load):
    assert load("\ufeff" + PAIR.replace("\n", "\r\n")).suite == load(PAIR).suite


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[[scenes]]", "start the file with: version = 1"),
        ("version = 2\nnovelty = 1", "version 1, not 2"),
        ("version = 1", "scenes is missing"),
        ("version = 1\n[[scene]]", "Did you mean 'scenes'"),
        (HEAD + 'hrtf = "C:\\heads\\me.sofa"', "line 3.*single quotes"),
        (HEAD + "azimuth = [0, 30]", "Did you mean 'azimuths'"),
        (HEAD + 'kind = "mixed"', "Did you mean 'mix'"),
        (HEAD, "give exactly one of azimuths"),
        (HEAD + "azimuths = [[0, 30], [0, 30, 60]]", "each need 2 values"),
        (HEAD + "random_azimuths = { sources = 5, apart = 60 }", "5 azimuths 60° apart do not fit"),
        (PAIR + "seconds = 4000", "seconds: input should be less than or equal to 3600, got 4000"),
        (PAIR + "room = { rt = 0.3 }", "unknown key 'room.rt'"),
        (PAIR + "room = { distance = 9 }", "outside the 6 x 5 x 3 m room"),
        (PAIR + 'space = "head"\nroom = {}', "room has no use"),
        (PAIR + 'space = "measured"', "needs measured responses"),
        (PAIR + 'hrtf = "gone.sofa"', "gone.sofa: no such file"),
        (PAIR + 'files = ["a.wav", "b.wav"]', "a.wav cannot be read"),
        (PAIR + "[[scenes]]\nazimuths = [0, 30]\ncount = 0", r"\[\[scenes\]\] table 2: count"),
        (PAIR + "[[scenes]]\nazimuths = [0, 30]", "'mine-1-1' and 'mine-2-1' are the same"),
        (PAIR + '[scoring]\nreference = "wet"', r"\[scoring\]: reference: .*got 'wet'"),
        (PAIR + '[scoring]\nmetrics = ["sisdr"]', "Did you mean 'si_sdr'"),
        (
            HEAD + f"azimuths = {[[0, 30]] * 200}\nsnr = {[0] * 200}",
            "320,000 scenes, and the limit is 200,000",
        ),
    ],
    ids=lambda value: value[-30:],
)
def test_a_fault_is_named_with_its_file(load, content, message):
    with pytest.raises(InputError, match=rf"mine\.toml.*{message}"):
        load(content)


SCALARS = st.sampled_from(
    ["0", "1", "2", "-1", "0.5", "1e300", "nan", "true", '""', '"music"', '"f"', "2020-01-01"]
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | st.builds(
            "{{ {} = {} }}".format,
            st.sampled_from(["rt60", "size", "array", "sources", "within", "apart"]),
            inner,
        )
    ),
    max_leaves=5,
)


@settings(max_examples=150)
@given(st.sampled_from([*MixTable.model_fields]), VALUES)
def test_any_value_gives_a_finite_scene_or_a_clear_error(load, key, value):
    keys = {"count": 1, "seconds": 0.1} | (
        {} if key in ("gains", "random_azimuths") else {"azimuths": [0, 30]}
    )
    with suppress(InputError):
        loaded = load(HEAD + "\n".join(f"{name} = {text}" for name, text in (keys | {key: value}).items()))
        assert np.isfinite(loaded.render(loaded.suite.scenes[0]).problem.mixture).all()


@given(
    st.integers(1, 4), st.integers(1, 30), st.sets(st.integers(-90, 90), min_size=1).map(sorted) | st.none()
)
def test_random_azimuths_keep_their_distance(sources, apart, offered):
    try:
        placements = RandomAzimuths(sources=sources, apart=apart).draw(5, Random(0), offered)
    except InputError:
        assert offered is not None
        return
    for azimuths in placements:
        assert len(azimuths) == sources
        assert set(azimuths) <= set(offered or range(-80, 81, 5)) & set(range(-80, 81))
        assert all(abs(first - second) >= apart for first, second in combinations(azimuths, 2))
