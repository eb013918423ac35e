"""Dispatching through RQ on Redis. Redis holds only the ids of jobs about to run, so losing it loses nothing."""
