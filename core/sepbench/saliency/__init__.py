"""Auditory saliency: which moments of a recording stand out, or belong to a chosen class of sound.

`learn` gives a `Model`, whose `curve` maps a recording. `detector` declares a plugin.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sepbench.saliency.attention import attend_first
    from sepbench.saliency.methods import default_model, learn, load
    from sepbench.saliency.model import Curve, Model
    from sepbench.saliency.plugin import detector

__all__ = ["Curve", "Model", "attend_first", "default_model", "detector", "learn", "load"]

# Loaded on first use: reading a saliency suite's results needs none of them.
_HOMES = {
    "Curve": "model",
    "Model": "model",
    "attend_first": "attention",
    "default_model": "methods",
    "detector": "plugin",
    "learn": "methods",
    "load": "methods",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
