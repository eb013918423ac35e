"""The worker, the evaluator with its store, and the web service."""
