"""The only source of truth: SQLite, and audio files beside it."""
