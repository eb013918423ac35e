"""Suites: TOML files that list or generate scenes, and fix how they are scored."""
