"""The errors that sepbench shows to its users."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Input that sepbench cannot use. The message names the input and the cause."""


class NotApplicable(InputError):
    """A method cannot apply to this input. In a run, its job is skipped with this reason."""


class OutputError(InputError):
    """A method returned something that cannot be scored."""


class ServiceError(RuntimeError):
    """A server or the store could not do what was asked."""


class Unavailable(ServiceError):
    """A service did not answer. Trying again may work."""


class AccessDenied(ServiceError):
    """The token is missing or wrong, or does not allow this."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a misspelt `name`, with the nearest known one."""
    names = sorted(known)
    nearest = get_close_matches(name.lower(), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"unknown {kind} {name!r}.{hint} Known: {', '.join(names[:40]) or 'none'}")
