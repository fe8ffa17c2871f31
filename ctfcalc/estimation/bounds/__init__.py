"""Bounds by linear programming."""
