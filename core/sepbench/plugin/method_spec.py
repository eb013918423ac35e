"""Methods as users type them: `name`, `name:key=value,key=a|b`, `path/to/file.py:function:key=value`."""

import itertools
import math
import re
from typing import NamedTuple

from sepbench.errors import InputError

MAX_SWEEP = 10_000
MAX_LENGTH = 4_000
_SPEC = re.compile(r"(?P<name>[^=]*?\.py:[^:]*|[^:]*)(?::(?P<settings>.*))?", re.DOTALL)


class MethodSpec(NamedTuple):
    name: str
    values: dict[str, str]

    @property
    def label(self) -> str:
        """The row's name on a leaderboard."""
        settings = ",".join(f"{key}={value}" for key, value in self.values.items())
        return f"{self.name}:{settings}" if settings else self.name


def parse_methods(text: str) -> list[MethodSpec]:
    """One method for each combination of the values that `|` separates."""
    if len(text) > MAX_LENGTH:
        raise InputError(
            f"method {text[:40]!r}... has {len(text)} characters, over the limit of {MAX_LENGTH}"
        )
    match = _SPEC.fullmatch(text)
    name = match["name"].strip() if match else ""
    if not match or not name or "=" in name:
        raise InputError(f"method {text!r} must look like NAME or NAME:key=value,key=value")
    if name.removesuffix(":").endswith(".py"):
        raise InputError(f"method {text!r} must name a function in the file, as in FILE.py:FUNCTION")
    if "," in name and ".py:" not in name:
        raise InputError(f"{text!r} names several methods. Give each its own -m")
    choices: dict[str, list[str]] = {}
    for setting in filter(str.strip, (match["settings"] or "").split(",")):
        key, _, values = (part.strip() for part in setting.partition("="))
        if key in choices:
            raise InputError(f"method {text!r} sets {key} twice; sweep it as {key}=a|b")
        choices[key] = list(dict.fromkeys(value.strip() for value in values.split("|")))
        if not key or "" in choices[key]:
            raise InputError(f"method {text!r}: expected key=value or key=a|b, got {setting.strip()!r}")
    if (size := math.prod(map(len, choices.values()))) > MAX_SWEEP:
        raise InputError(f"the sweep of {name} has {size:,} settings, over the limit of {MAX_SWEEP:,}")
    return [
        MethodSpec(name, dict(zip(choices, values, strict=True)))
        for values in itertools.product(*choices.values())
    ]


def parse_method(text: str) -> MethodSpec:
    spec, *others = parse_methods(text)
    if others:
        raise InputError(f"{text!r} is a sweep, which is for `sepbench run`. Choose one value")
    return spec
