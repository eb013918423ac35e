"""Spectrograms separated as images, from chapter 3 and section 4.3 of Huang (2012)."""
