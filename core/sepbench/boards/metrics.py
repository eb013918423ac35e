"""How each metric is shown, and which way is better."""

import re
from functools import lru_cache
from typing import NamedTuple

RTF = "rtf"


class Metric(NamedTuple):
    title: str
    unit: str = ""
    style: str = ".3f"
    sign: int = 1  # -1 where lower is better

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
        words = key.replace("_", " ")
        return Metric(words.upper() if len(key) <= 4 else words.capitalize())
    title = _VARIANTS[parts["variant"]] + (parts["ratio"] or parts["index"]).upper()
    title += "i" if parts["improvement"] else ""
    title += f" {parts['reference']}" if parts["reference"] else ""
    return Metric(title, "dB", ".2f") if parts["ratio"] else Metric(title)
