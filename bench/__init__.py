"""The benchmarks. docs/reference/benchmarks.md gives their method and results."""
