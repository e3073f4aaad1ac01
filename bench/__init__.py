"""What fathom costs: see docs/benchmarks.md."""
