"""Leaderboards and comparisons: their records, the rules of ranking, and their exports and figures."""
