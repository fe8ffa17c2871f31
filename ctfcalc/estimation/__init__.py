"""Estimates and bounds from data."""
