"""Typed parameters, read from a function's signature and checked wherever values arrive."""

import inspect
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from types import NoneType, UnionType
from typing import Annotated, Literal, TypeAlias, Union, get_args, get_origin

from sepbench.errors import InputError, unknown_name

Value: TypeAlias = bool | int | float | str | None

_TYPES = (bool, int, float, str)
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class Param:
    """Help and inclusive bounds, as in `Annotated[float, Param("mask sharpness", minimum=0)]`."""

    help: str = ""
    minimum: float | None = None
    maximum: float | None = None


Iterations = Annotated[int, Param("number of iterations", 1, 100_000)]


@dataclass(frozen=True)
class Parameter:
    """One parameter's schema: plain data, so that a server can check values without the plugin."""

    name: str
    type: str  # bool, int, float or str
    default: Value = None
    optional: bool = False  # None is a value
    choices: Sequence[str] = ()
    help: str = ""
    minimum: float | None = None
    maximum: float | None = None

    def convert(self, given: object) -> Value:
        """`given`, typed or as text, as this parameter's type."""
        if self.optional and str(given).lower() == "none":
            return None
        value = self._typed(given)
        if value is None or (self.choices and str(value) not in self.choices):
            raise InputError(f"{self.name} must be {self.expected}, got {given!r}")
        return value

    @property
    def expected(self) -> str:
        if self.choices:
            return "one of " + ", ".join(self.choices)
        kind = {"bool": "true or false", "int": "a whole number", "float": "a number", "str": "text"}
        low = "" if self.minimum is None else f" from {self.minimum:g}"
        high = "" if self.maximum is None else f" up to {self.maximum:g}"
        return kind[self.type] + low + high

    def _typed(self, given: object) -> Value:
        if self.type == "str":
            return given if isinstance(given, str) else None
        if self.type == "bool":
            return _BOOLEANS.get(str(given).lower())
        if isinstance(given, bool) or not isinstance(given, str | Real):
            return None
        try:
            number = float(given)
        except (ValueError, OverflowError):
            return None
        too_low = self.minimum is not None and number < self.minimum
        too_high = self.maximum is not None and number > self.maximum
        if too_low or too_high or not math.isfinite(number):
            return None
        if self.type == "int":
            return int(number) if number.is_integer() else None
        return number


def read_parameters(function: Callable[..., object], supplied: Collection[str]) -> tuple[Parameter, ...]:
    """The parameters of `function`: its arguments after the first, less those that are `supplied`."""
    arguments = list(inspect.signature(function).parameters.values())[1:]
    return tuple(
        _read_parameter(argument, getattr(inspect.unwrap(function), "__globals__", {}))
        for argument in arguments
        if argument.name not in supplied
        and argument.kind not in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD)
    )


def _read_parameter(argument: inspect.Parameter, namespace: dict[str, object]) -> Parameter:
    if argument.default is argument.empty:
        raise InputError(
            f"argument {argument.name!r} needs a default: sepbench passes only the mixture, "
            "sample_rate, n_sources, seed, rng and geometry"
        )
    hint, param = argument.annotation, Param()
    if isinstance(hint, str):  # only parameters' hints: the others may name types that are never imported
        hint = eval(hint, namespace)
    if get_origin(hint) is Annotated:
        hint, *extras = get_args(hint)
        param = next((extra for extra in extras if isinstance(extra, Param)), param)
    if hint is argument.empty:
        hint = float if argument.default is None else type(argument.default)
    if get_origin(hint) in (Union, UnionType) and get_args(hint)[1:] == (NoneType,):
        hint = get_args(hint)[0]
    choices = get_args(hint) if get_origin(hint) is Literal else ()
    kind = type(choices[0]) if choices else hint
    if kind not in _TYPES:
        raise InputError(
            f"parameter {argument.name!r} must be a bool, int, float, str or Literal, got {hint}"
        )
    return Parameter(
        name=argument.name,
        type=kind.__name__,
        default=argument.default,
        optional=argument.default is None,
        choices=tuple(map(str, choices)),
        help=param.help,
        minimum=param.minimum,
        maximum=param.maximum,
    )


def check_values(
    method: str, parameters: Sequence[Parameter], given: Mapping[str, object]
) -> dict[str, Value]:
    """A value for every parameter: those `given`, checked, and the defaults."""
    by_name = {parameter.name: parameter for parameter in parameters}
    for name in given.keys() - by_name.keys():
        raise unknown_name(f"{method} parameter", name, by_name)
    try:
        return {name: each.convert(given.get(name, each.default)) for name, each in by_name.items()}
    except InputError as error:
        raise InputError(f"{method}: {error}") from None
