"""What follows `apply`: a rule's name and its clauses, turned into a call of the rule's public function."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from ctfcalc import calculus
from ctfcalc.cli.prompt.moves import Move, moves_of, pearls_move
from ctfcalc.errors import InputError, suggestion

if TYPE_CHECKING:
    from ctfcalc.identification.stepwise import Working


class Applied(NamedTuple):
    function: str  # of ctfcalc.calculus
    clauses: tuple[str, ...]  # its keywords
    example: str
    summary: str
    rule: str = ""  # for `by_rule`


CHANGE, RESULT = ("add", "drop", "term", "to"), ("term", "to")
APPLIED = {
    "consistency": Applied("by_consistency", CHANGE, "[add x] [drop X]", "Rule 1: settings that the events imply"),
    "independence": Applied("by_independence", CHANGE, "[add x] [drop z]", "Rule 2: conditions that are separated"),
    "exclusion": Applied("by_exclusion", CHANGE, "[add x] [drop X]", "Rule 3: settings that have no effect"),
    "transport": Applied(
        "by_transport", ("population", *RESULT), "[trial]", "Rule 2: another population, or the target"
    ),
    "unnesting": Applied("by_unnesting", RESULT, "", "sum over each nested setting"),
    "conditioning": Applied("by_conditioning", ("on", *RESULT), "[on Z]", "P(a) = sum[z](P(a | z) P(z))"),
    "marginalisation": Applied("by_marginalisation", ("over", *RESULT), "[over Z]", "P(a) = sum[z](P(a, z))"),
    "chain": Applied("by_chain_rule", ("given", *RESULT), "[given b]", "P(a, b) = P(a | b) P(b)"),
    "conditional": Applied("by_conditional", ("given", *RESULT), "[given b]", "P(a | b) = P(a, b) / P(b)"),
    "expectation": Applied("by_expectation", RESULT, "", "E(Y) = sum[y](y * P(y))"),
    "effectiveness": Applied("by_effectiveness", RESULT, "", "drop the event x_x"),
    "repetition": Applied("by_repetition", RESULT, "", "drop an event that the condition repeats"),
    "contradiction": Applied("by_contradiction", ("term",), "", "P(x, x') = 0"),
    "merging": Applied("by_merging", RESULT, "", "a sum in which one value counts"),
    "algebra": Applied("by_algebra", ("to",), "", "cancel and rearrange"),
    "do": Applied("by_do_calculus", CHANGE, "1|2|3 [add z] [drop X]", "Pearl's rules; 2 and 3 add or drop actions"),
    "split": Applied("by_rule", RESULT, "to ...", "cases of a declared domain", "case split"),
    "complement": Applied("by_rule", RESULT, "to ...", "all but the other declared values", "complement"),
    "monotonicity": Applied("by_rule", RESULT, "to ...", "use a declared monotonicity", "monotonicity"),
}
OTHER_NAMES = {"1": "consistency", "2": "independence", "3": "exclusion", "marginalization": "marginalisation"}
CLAUSES = ("add", "drop", "on", "over", "given", "term", "to")
NAME = re.compile(r"(?:rule\s*|case\s+)?(\w*)(?:\s+rule\b|-calculus)?\s*", re.IGNORECASE)
PEARLS = re.compile(r"do(?:[-\s]calculus)?\s*(?:rule\s*)?([0-9]{1,9})\b\s*", re.IGNORECASE)
WORD = re.compile(r'(?:"(?:[^"\\]|\\.)*+"|\S)++')


def rule_help() -> str:
    listed = "\n".join(f"  {name + ' ' + rule.example:<32}{rule.summary}" for name, rule in APPLIED.items())
    return (
        f"{listed}\n\n"
        "1, 2 and 3 alone name the first three. With no clause, a rule drops or folds what it can.\n"
        '"term 2" chooses a term of the last line, and "to P(...)" says what it becomes.'
    )


def _clauses(text: str, name: str) -> Iterator[tuple[str, list[str]]]:
    """A keyword is a variable's name where the clause before it is still open."""
    allowed, keyword, words = APPLIED[name].clauses, "", list[str]()
    for word in WORD.findall(text):
        so_far = "".join(words)
        is_closed = so_far[-1:] not in ",=|" and sum(map(so_far.count, "([{")) == sum(map(so_far.count, ")]}"))
        if word.lower() in allowed and (is_closed or not keyword):
            yield from [(keyword, words)] if keyword else []
            keyword, words = word.lower(), []
        elif not keyword and allowed[0] not in ("on", "over", "given", "population"):
            raise InputError(f"{name} cannot be followed by {word}", f"It takes {', '.join(allowed)}.")
        else:
            keyword, words = keyword or allowed[0], [*words, word]
    yield from [(keyword, words)] if keyword else []


def applied(working: Working, text: str) -> list[Move]:
    heading = (numbered := PEARLS.match(text)) or NAME.match(text)
    assert heading
    if (name := "do" if numbered else OTHER_NAMES.get(heading[1].lower(), heading[1].lower())) not in APPLIED:
        raise InputError(f"there is no rule {heading[1] or text}", suggestion(heading[1], APPLIED))
    rule, given = APPLIED[name], dict[str, Any]()
    for keyword, words in _clauses(text[heading.end() :], name):
        if not words or keyword in given:
            raise InputError(f'"{keyword}" must come once, with something after it', 'Type "help apply".')
        value = " ".join(words).rstrip(",")
        given[keyword] = int(value) if keyword == "term" and re.fullmatch("[0-9]{1,9}", value) else value
    if rule.example.startswith("to") and "to" not in given:
        raise InputError(f"{name} needs its result", f"Write apply {name} to ..., or type the next line after =.")
    if numbered or rule.rule:
        given["rule"] = int(numbered[1]) if numbered else rule.rule
    try:
        result: Working = getattr(calculus, rule.function)(working, **given)
    except InputError as error:
        error.fix = error.fix.replace("with to=", 'after "to"')
        raise
    return [pearls_move(result)] if name == "do" else moves_of(result, working.uses_do)
