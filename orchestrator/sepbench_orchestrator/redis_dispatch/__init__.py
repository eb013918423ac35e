"""Dispatching through RQ on Redis. It holds only the ids of jobs about to run, so it may be lost."""
