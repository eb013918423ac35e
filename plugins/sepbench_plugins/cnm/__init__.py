"""Complex nonlinear masking: Huang's NM on level and phase together."""
