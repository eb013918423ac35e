import contextlib
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sepbench import InputError
from sepbench.plugin.method_spec import MethodSpec, parse_method, parse_methods

words = st.text("abcxyz019_.-", min_size=1, max_size=6)
names = st.sampled_from(["nm", "pds-iva", "mine.py:run", "a folder/試.py:run", "v1:2/mine.py:run"])


@given(names, st.dictionaries(words, st.lists(words, min_size=1, max_size=3, unique=True), max_size=4))
def test_a_sweep_gives_each_combination_once_and_labels_parse_back(name, sweep):
    text = name + ":" + " , ".join(f"{key} = {' | '.join(values)}" for key, values in sweep.items())
    specs = parse_methods(text)
    assert len({spec.label for spec in specs}) == len(specs) == math.prod(map(len, sweep.values()))
    assert all(spec.name == name and parse_method(spec.label) == spec for spec in specs)


@given(st.text("nm.py:=,| \n", max_size=20))
def test_any_text_parses_or_is_refused_clearly(text):
    with contextlib.suppress(InputError):
        assert all(spec.name and all(spec.values.values()) for spec in parse_methods(text))


def test_a_value_may_hold_colons_and_file_names():
    assert parse_method("nm:model=a.py:b") == MethodSpec("nm", {"model": "a.py:b"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must look like"),
        ("nm,kappa=1", "must look like"),
        ("nm:kappa", "expected key=value"),
        ("nm:kappa=1,5", "expected key=value"),
        ("nm:kappa=1|", "expected key=value"),
        ("nm:a=1,a=2", "sets a twice"),
        ("nm:" + ",".join(f"k{i}=1|2" for i in range(60)), "over the limit of 10,000"),
    ],
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        parse_methods(text)
