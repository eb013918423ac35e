"""The web pages and the one-file report. Both use the same templates, and read through `Results` alone."""
