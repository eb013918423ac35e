"""Scenes: mixtures with their references, and the recipes that render them."""
