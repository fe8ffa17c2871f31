"""Deciding whether a query is identifiable, and proving the verdict."""
