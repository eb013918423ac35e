"""BSS Eval on arrays. `from sepbench import metrics as separation` stands in for `mir_eval.separation`."""

from sepbench.metrics.bss_eval import (
    bss_eval_images,
    bss_eval_images_framewise,
    bss_eval_sources,
    bss_eval_sources_framewise,
    evaluate,
    validate,
)
from sepbench.metrics.v4 import bss_eval_v4

__all__ = [
    "bss_eval_images",
    "bss_eval_images_framewise",
    "bss_eval_sources",
    "bss_eval_sources_framewise",
    "bss_eval_v4",
    "evaluate",
    "validate",
]
