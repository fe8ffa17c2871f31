"""Concrete structural models: exact evaluation and sampling."""
