"""Saliency methods: sparse dictionaries, and the baselines that they are measured against."""
