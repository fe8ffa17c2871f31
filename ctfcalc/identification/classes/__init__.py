"""Identification on a class of diagrams: a CPDAG or a PAG."""
