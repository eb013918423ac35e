"""Methods that rest on sparsity in time and frequency, from chapter 4 of Huang (2012)."""
