"""Hosts plugins in warm child processes that can be killed."""
