"""The `sepbench` command."""
