"""Estimates by regression."""
