"""Adjustment sets."""
