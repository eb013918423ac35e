"""Independent component analysis, from chapters 1 and 2 of Huang (2012)."""
