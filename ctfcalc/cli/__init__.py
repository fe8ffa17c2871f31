"""The ctfcalc command."""
