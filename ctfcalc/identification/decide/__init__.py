"""Deciding in polynomial time whether a term is identifiable."""
