"""Derivations in words: outlines, the reason for each step, and objections to a wrong one."""
