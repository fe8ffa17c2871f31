"""Diagrams, equivalence classes, multi-world networks and separation."""
