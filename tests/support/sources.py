"""The project's own source files."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
FOLDERS = {"ctfcalc": "ctfcalc", "grammar": "ctfcalc.grammar", "discovery": "ctfcalc.discovery"}


def modules():
    """The file of each module of the product, by the name under which it is installed."""
    found = {}
    for folder, package in FOLDERS.items():
        for path in sorted((ROOT / folder).rglob("*.py")):
            parts = path.relative_to(ROOT / folder).with_suffix("").parts
            found[".".join([package, *parts]).removesuffix(".__init__")] = path
    return found
