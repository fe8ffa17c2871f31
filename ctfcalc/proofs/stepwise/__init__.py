"""Deriving by hand, one rule at a time."""
