"""How each metric is shown, and which way is better."""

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


_DECIBELS = {
    "sdr": "SDR",
    "sdri": "SDRi",
    "sir": "SIR",
    "sar": "SAR",
    "isr": "ISR",
    "si_sdr": "SI-SDR",
    "si_sdri": "SI-SDRi",
}
_KNOWN = {
    **{key: Metric(title, "dB", ".2f") for key, title in _DECIBELS.items()},
    "pesq": Metric("PESQ", style=".2f"),
    RTF: Metric("RTF", style=".4f", sign=-1),
}


def metric_of(key: str) -> Metric:
    words = key.replace("_", " ")
    return _KNOWN.get(key) or Metric(words.upper() if len(key) <= 5 else words.capitalize())
