"""Timings beside the peers. Run `python -m tests.benchmarks --help`."""
