"""Building blocks for separation plugins. Spectra are complex64 `(channels, bins, frames)`."""
