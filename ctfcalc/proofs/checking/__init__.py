"""Judging a written derivation, line by line."""
