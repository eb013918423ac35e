"""Scoring separated audio under a stated definition."""

from sepbench.scoring.api import Result, score

__all__ = ["Result", "score"]
