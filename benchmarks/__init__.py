"""Speed and memory, measured beside the fastest peer. Run `python -m benchmarks`."""
