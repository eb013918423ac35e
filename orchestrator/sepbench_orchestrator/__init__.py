"""Turns runs into jobs, and dispatches them to local processes or through Redis."""
