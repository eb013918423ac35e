"""Renders scenes, scores outputs, and serves the store."""
