"""The keys of a batch line. Users may add keys of their own, but none that seems meant to change the answer."""

import argparse
import inspect
from difflib import SequenceMatcher
from functools import cache, lru_cache
from typing import Any

from ctfcalc import api
from ctfcalc.cli import batch, identify, separated
from ctfcalc.errors import InputError

KEYS = ("id", "graph", "query", "available", "domains", "monotonic", "define", "latent")
STEM = 5  # letters that "monotonicity" and "latent_variables" share with their keys
OWN_KEY = "If the key is your own, rename it."


def _plain(key: str) -> str:
    return key.strip().lstrip("-").lower().replace("-", "_").replace(" ", "_")


def _options_of(command: Any) -> dict[str, str]:
    """The command's long options, each under the key that it would be."""
    command.configure(parser := argparse.ArgumentParser(add_help=False))
    return {_plain(flag): flag for action in parser._actions for flag in action.option_strings if flag[1] == "-"}


@cache
def _advice_on_options() -> dict[str, str]:
    """What to do in place of each key that names an option, of a command or of `identify` in Python."""
    elsewhere = [*inspect.signature(api.identify).parameters, *_options_of(identify), *_options_of(separated)]
    return (
        dict.fromkeys(elsewhere, f"A line has the keys {', '.join(KEYS)}.")
        | {key: f"Give {flag} to the command, for all lines." for key, flag in _options_of(batch).items()}
        | {"binary": 'Write "domains": "binary".', "edge": 'Add the edge to "graph".'}
    )


@lru_cache(maxsize=1024)
def _misspelt(word: str) -> str | None:
    """The key from which the word differs by one slip, or by two in a long key. `uid` and `idx` are no slips."""
    for key in KEYS[1:]:
        allowed = 2 if len(key) > 6 and word[:1] == key[0] else 1
        if abs(len(word) - len(key)) <= allowed:
            shared = sum(block.size for block in SequenceMatcher(None, word, key).get_matching_blocks())
            if max(len(word), len(key)) - shared <= allowed:
                return key
    return None


def known_keys(line: dict[str, Any]) -> dict[str, Any]:
    """The line's values for `KEYS`, which may be in any letter case."""
    problem: dict[str, Any] = {}
    for key, value in line.items():
        if (word := _plain(key)) in KEYS and problem.setdefault(word, value) != value and word != "id":
            raise InputError(f'the line has the key "{word}" twice', "Keep one.")
    for key, value in line.items():
        if (word := _plain(key)) in KEYS:
            continue
        meant = _misspelt(word)
        if not meant and type(value) not in (int, float):  # no key takes a number, as "latent_count" would
            meant = next((each for each in KEYS if each[:STEM] == word[:STEM] and each not in problem), None)
        if meant:
            raise InputError(f'there is no key "{key}"', f'Did you mean "{meant}"? {OWN_KEY}')
        if advice := _advice_on_options().get(word):
            raise InputError(f'"{key}" is an option, which a line cannot set', f"{advice} {OWN_KEY}")
    return problem
