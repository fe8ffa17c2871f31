"""Pairs of models that agree on the data and differ on the query."""
