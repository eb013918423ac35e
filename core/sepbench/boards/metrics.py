"""How each metric is shown, and which way is better."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from sepbench.errors import unknown_name

RTF = "rtf"


class Metric(NamedTuple):
    title: str
    unit: str = ""
    style: str = ".3f"
    sign: int = 1  # -1 where lower is better
    is_improvement: bool = False  # over the mixture

    @property
    def label(self) -> str:
        return f"{self.title} ({self.unit})" if self.unit else self.title


_VARIANTS = {"": "", "si_": "SI-", "gain_": "Gain ", "v4_": "v4 "}
_COLUMN = re.compile(
    r"(?P<variant>si_|gain_|v4_|)(?:(?P<ratio>sdr|sir|sar|isr|snr)|(?P<index>e?stoi|pesq))"
    r"(?P<improvement>_?i)?(?:_(?P<reference>[a-z]+))?"
)


@lru_cache(256)
def metric_of(key: str) -> Metric:
    if key == RTF:
        return Metric("RTF", style=".4f", sign=-1)
    if not (parts := _COLUMN.fullmatch(key)):
        first, *others = key.split("_")
        return Metric(" ".join([first.upper() if len(first) <= 4 else first.capitalize(), *others]))
    title = _VARIANTS[parts["variant"]] + (parts["ratio"] or parts["index"]).upper()
    title += "i" if parts["improvement"] else ""
    title += f" {parts['reference']}" if parts["reference"] else ""
    unit, style = ("dB", ".2f") if parts["ratio"] else ("", ".3f")
    return Metric(title, unit, style, is_improvement=bool(parts["improvement"]))


def telling_metrics(first: str, keys: Sequence[str]) -> list[str]:
    """`first`, then the others but for improvements, which on the same scenes only shift every row alike."""
    return [first, *(key for key in keys if key != first and not metric_of(key).is_improvement)]


def find_metric(name: str, keys: Sequence[str]) -> str:
    """The key that a user means by a name such as "SI-SDR"."""
    key = re.sub("[- ]", "_", name.strip().lower())
    if key not in keys:
        raise unknown_name("metric", name, keys)
    return key
