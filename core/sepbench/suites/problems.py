"""Turning validation failures into messages that say where in a user's file the fault is."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pydantic import BaseModel, ValidationError

from sepbench.errors import InputError, unknown_name


@contextmanager
def at(place: object) -> Iterator[None]:
    """Prefix errors with `place`, such as a file and a line."""
    try:
        yield
    except ValidationError as error:
        # A misspelt key also makes the right one missing, and a bad item its list too short.
        problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"])
        match problem["type"]:
            case "extra_forbidden":
                message = f"unknown key {key!r}"
            case "missing":
                message = f"{key} is missing"
            case "value_error":
                message = f"{key}: " * bool(key) + problem["msg"].removeprefix("Value error, ")
            case _:
                text = problem["msg"].replace("valid tuple", "list").replace("Tuple", "The list")
                message = f"{key}: {text[0].lower()}{text[1:]}, got {problem['input']!r:.80}"
        raise InputError(f"{place}: {message}") from error
    except InputError as error:
        if str(error).startswith(f"{place}"):
            raise
        raise InputError(f"{place}: {error}") from error


def require_known_keys(keys: Iterable[str], table: type[BaseModel]) -> None:
    for key in keys:
        if key not in table.model_fields:
            raise unknown_name("key", key, table.model_fields)
