"""Answers as text, LaTeX, JSON, HTML and pictures."""
