"""The page of `ctfcalc serve`, and its server. The browser holds the work, as the text of a problem file."""
