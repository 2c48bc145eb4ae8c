"""Timings of RadMap and its peers. Run `python -m benchmarks --help`."""
