"""Other libraries' own methods, wrapped so that they stand on the same leaderboards."""
