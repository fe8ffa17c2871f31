"""Gaps that the graph does not explain, which are taken to be at random."""
