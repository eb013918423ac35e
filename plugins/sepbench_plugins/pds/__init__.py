"""Independent vector analysis with masks for source models, on the primal-dual solver in core."""
