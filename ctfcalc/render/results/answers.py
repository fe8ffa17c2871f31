"""The answer to a query, as a document and as JSON."""

import re
from collections.abc import Collection
from itertools import accumulate
from typing import Any

from ctfcalc.grammar.vocabulary import unambiguous
from ctfcalc.identification.answer import IDENTIFIED, NOT_IDENTIFIABLE, UNDEFINED, UNKNOWN, Answer, Case
from ctfcalc.render.document import Block, Equation, Heading, Items, Paragraph, Picture, Text, section
from ctfcalc.render.results import countermodels, derivations
from ctfcalc.terms.available import Available, Distribution
from ctfcalc.terms.events import Event, Statement, walk
from ctfcalc.terms.explicit import explicit
from ctfcalc.terms.formula import Value, knowns_in
from ctfcalc.terms.known import Kind
from ctfcalc.terms.phrase import Phrase, Piece, Symbol, and_more, listing, say, variable_list
from ctfcalc.terms.populations import population_name

VERDICTS = {IDENTIFIED: "Identified", NOT_IDENTIFIABLE: "Not identifiable", UNDEFINED: "Undefined", UNKNOWN: "Unknown"}
MOST_LISTED = 6  # distributions in a heading, or orientations of a case
LABEL_TOKEN = re.compile(r""""[^"]*"|\w[\w.'*]*| [-+|/*] | ?-> ?|, |.""", re.DOTALL)
LABEL_SIGNS = {" - ": "-", " + ": "+", " | ": "|", " / ": "/", " * ": "dot", "=": "is", ", ": ",", "(": "(", ")": ")"}
LABEL_SIGNS |= dict.fromkeys(("->", " -> "), "->")
LONGEST_LIST = 80  # variables and settings in a list of independences
INDEPENDENCES = {
    False: "Independences used: ",
    True: "Independences used across worlds, which no experiment can test: ",
}


def _distribution(source: Distribution) -> Phrase:
    if source.place:
        return say(_distribution(source.at(())), " in ", population_name(source.population))

    def listed(variables: frozenset[str]) -> Phrase:
        at = dict(source.fixed)
        if variables.isdisjoint(at):
            return variable_list(variables)
        return listing(Event(variable, (), at.get(variable, "")) for variable in sorted(variables))

    action = [say("do(", listed(source.held), ")")] if source.held else []
    if source.variables is None:
        plain = "all experiments" if source.stands_for_all else "observational data"
        table = say(action[0] if action else plain, " with gaps" if source.gaps else "")
        return say(table, " at ", listed(source.given)) if source.given else table
    condition = listing([*action, *([listed(source.given)] if source.given else [])])
    return say("P(", variable_list(source.variables), " | " if condition.pieces else "", condition, ")")


def data_in_words(available: Available) -> Text:
    if available.every_experiment:
        others = list(map(_distribution, available.listed()))
        return listing(["all experiments" + " in the target" * bool(others), *others], " and ")
    sources = list(map(_distribution, available.listed()))
    if not 0 < len(sources) <= MOST_LISTED:
        return f"the {len(sources)} available distributions"
    return say(listing(sources[:-1]), " and " if sources[:-1] else "", sources[-1])


def _verdict(answer: Answer) -> Phrase:
    if answer.verdict in (IDENTIFIED, NOT_IDENTIFIABLE):
        return say(VERDICTS[answer.verdict], " from ", data_in_words(answer.available))
    return say(VERDICTS[answer.verdict])


def _label(answer: Answer) -> Phrase | None:
    """The query as it was written, with its variables, values and signs as mathematics."""
    pieces: list[Piece] = []
    variables = set(answer.graph.variables)
    for token in LABEL_TOKEN.findall(answer.label):
        name, before = token.strip('" '), pieces[-2:]
        if len(before) == 2 and before[1] == Symbol("is") and isinstance(before[0], Event) and name[:1].isalnum():
            pieces.append(Value(before[0].variable, name))
        elif name in variables and not (token.isupper() and f"{token}(" in answer.label):
            pieces.append(Event(name))
        else:
            pieces.append(Symbol(LABEL_SIGNS[token]) if token in LABEL_SIGNS else token)
    return say(*pieces) if pieces else None


def _result(answer: Answer, label: Phrase | None = None, said: Collection[Phrase] = ()) -> list[Block]:
    """The query with its estimand or its obstacle, and the notes that are not yet `said`."""
    estimand = [] if answer.formula is None or answer.formula == answer.query else [answer.formula]
    shown: list[Block] = [Equation((*filter(None, [label]), answer.query, *estimand))]
    shown += derivations.part_blocks(answer.parts)
    shown += [Paragraph(answer.witness.description)] if answer.witness else []
    return shown + [Paragraph(note) for note in answer.notes if note not in said]


def _independences(answer: Answer) -> list[Phrase]:
    """What the estimand takes from the graph, as a paper's assumptions would list it."""
    used = answer.derivation.independences if answer.derivation else {}
    stated = []
    for crosses, title in INDEPENDENCES.items():
        if statements := [statement for statement, crossing in used.items() if crossing == crosses]:
            stated.append(say(title, _first(statements), "."))
    if answer.cross_world and not used:
        stated.append(say("An independence across worlds, which the graph implies and no experiment can test."))
    return stated


def _first(statements: list[Statement]) -> Phrase:
    """The statements or, if they are long, the shortest of them."""
    sizes = {each: sum(1 for _ in walk(each.left + each.right + each.given)) for each in statements}
    if sum(sizes.values()) <= LONGEST_LIST:
        return listing(statements, "; ")
    shortest = sorted(statements, key=sizes.__getitem__)
    count = max(1, sum(2 * total <= LONGEST_LIST for total in accumulate(map(sizes.__getitem__, shortest))))
    return listing([*shortest[:count], *and_more(len(statements) - count, ", which JSON lists")], "; ")


def _assumptions(answer: Answer) -> list[Phrase]:
    """The independences follow the first assumption, which is the graph."""
    return [*answer.assumptions[:1], *_independences(answer), *answer.assumptions[1:]]


def _secondary(answer: Answer, main: Answer) -> list[Block]:
    """The blocks of an answer that is shown inside another, without what the other says already."""
    shown = _result(answer, said=main.notes)
    if answer.if_binary:
        shown += [Paragraph("With binary variables it is identified:"), *_secondary(answer.if_binary, main)]
    if answer.derivation:
        shown += [Paragraph("Derivation:"), *derivations.blocks(answer.derivation, is_stated=True)]
    for alternative in answer.alternatives:
        shown += [Paragraph("Another estimand:"), *_secondary(alternative, answer)]
    if answer.remedies:
        shown += [Paragraph("What would identify it:"), Items(tuple(each.description for each in answer.remedies))]
    if answer.countermodels:
        shown += countermodels.blocks(answer.countermodels, answer.query, 3)
    said = _assumptions(main)
    if further := tuple(each for each in _assumptions(answer) if each not in said):
        shown += [Paragraph("This also assumes:"), Items(further)]
    return shown


def _case(number: int, case: Case, main: Answer) -> list[Block]:
    choices = [listing(edge.phrase() for edge in edges) for edges in case.orientations if edges]
    shown: list[Block] = [Heading(f"Case {number}: {VERDICTS[case.answer.verdict].lower()}")]
    if len(choices) == 1:
        shown.append(Paragraph(say("If ", choices[0], ":")))
    elif choices:
        more = and_more(len(choices) - MOST_LISTED, ", which JSON lists")
        shown += [Paragraph("With any of these directions:"), Items((*choices[:MOST_LISTED], *more))]
    return shown + _secondary(case.answer, main)


def _may_have_bounds(answer: Answer) -> bool:
    """Whether `bounds` takes such a graph and such a query."""
    has_rules = any(known.function.kind != Kind.COMPARISON for known in knowns_in(answer.query))
    return not (answer.graph.statements() or answer.graph.is_class or has_rules)


def blocks(answer: Answer) -> list[Block]:
    shown = [Heading(_verdict(answer), 1), *_result(answer, _label(answer))]
    obstacle = (answer.witness.variables, answer.witness.district) if answer.witness else ((), ())
    shown.append(Picture(answer.graph, None, *obstacle))
    if answer.if_binary:
        shown += [Heading("Identified if the variables are binary"), *_secondary(answer.if_binary, answer)]
    if answer.derivation is not None:
        shown += [Heading("Derivation"), *derivations.blocks(answer.derivation, is_stated=True)]
    for number, case in enumerate(answer.cases, 1):
        shown += _case(number, case, answer)
    for number, alternative in enumerate(answer.alternatives, 1):
        shown += [Heading(f"Alternative {number}"), *_secondary(alternative, answer)]
    shown += section("What would identify it", (remedy.description for remedy in answer.remedies))
    if answer.bounds:
        from ctfcalc.render.results.bounds import statement_blocks

        shown += [
            Heading("Bounds"),
            *statement_blocks(answer.bounds),
            Paragraph('"ctfcalc bounds" gives their proofs.'),
        ]
    elif answer.remedies and _may_have_bounds(answer):
        is_declared = answer.premises.domains.keys() >= set(answer.graph.measured)
        opening = "No quick bounds were found, but" if is_declared else "With declared domains,"
        verb = "may give" if is_declared else "gives"
        shown.append(Paragraph(f'{opening} "ctfcalc bounds" {verb} the range that the data leave open.'))
    if answer.countermodels:
        shown += countermodels.blocks(answer.countermodels, answer.query, 2)
    return [*shown, *map(Paragraph, answer.unchecked), *section("Assumptions", _assumptions(answer))]


def record(answer: Answer) -> dict[str, Any]:
    """Keys with nothing to say are left out, except `assumptions`."""
    witness, pair = answer.witness, answer.countermodels
    found: dict[str, Any] = {"verdict": answer.verdict, "query": unambiguous(explicit(answer.query), answer.graph)}
    optional = {
        "label": answer.label,
        "estimand": answer.formula is not None and unambiguous(explicit(answer.formula), answer.graph),
        "parts": derivations.part_records(answer.parts),
        "witness": witness
        and {
            "kind": witness.kind,
            "description": str(witness.description),
            "variables": list(witness.variables),
            "district": list(witness.district),
        },
        "notes": list(map(str, answer.notes)),
        "unchecked": list(answer.unchecked),
        "countermodels": pair and [model.record() for model in pair.models],
        "countermodel_values": pair and list(map(str, pair.values)),
        "countermodel_names": pair
        and [{"variable": variable, "name": name, "value": value} for (variable, name), value in pair.names.items()],
        "remedies": [
            {"kind": remedy.kind, "changes": list(remedy.changes), "description": str(remedy.description)}
            for remedy in answer.remedies
        ],
        "if_binary": answer.if_binary and record(answer.if_binary),
        "alternatives": list(map(record, answer.alternatives)),
        "cases": [
            {"edges": [list(map(str, edges)) for edges in case.orientations], "estimand": None, **record(case.answer)}
            for case in answer.cases
        ],
    }
    found |= {key: value for key, value in optional.items() if value}
    if answer.bounds:
        from ctfcalc.render.results.bounds import summary

        found["bounds"] = summary(answer.bounds)
    found["assumptions"] = list(map(str, answer.assumptions))
    if answer.formula is not None:
        found["cross_world"] = answer.cross_world
    if answer.derivation is not None:
        used = answer.derivation.independences.items()
        found["independences"] = [{"statement": str(each), "cross_world": crosses} for each, crosses in used]
        found["steps"] = derivations.step_records(answer.derivation, answer.derivation.problem)
    return found
