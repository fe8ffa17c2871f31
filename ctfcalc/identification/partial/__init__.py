"""Identification from distributions that leave variables out."""
