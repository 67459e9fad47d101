"""What `make bench` runs. The method and the figures are in docs/benchmarks.md."""
