"""Side-by-side comparisons with other libraries. `python -m perf` rewrites docs/performance.md."""
