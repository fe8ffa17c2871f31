"""Estimates from frequencies."""
