"""Results as a problem file, which `run` answers again and `check` judges. What is no input is a comment."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from graphlib import TopologicalSorter
from typing import Any

from ctfcalc.bounding.constraints import ConstraintList
from ctfcalc.bounding.formulas import Bounds
from ctfcalc.calculus.derivation import Derivation
from ctfcalc.calculus.explain.outline import Lemma, Line, outline
from ctfcalc.calculus.kernel.rules import Rule
from ctfcalc.errors import InputError
from ctfcalc.grammar.vocabulary import unambiguous
from ctfcalc.graphs.graph import Graph, graph_of
from ctfcalc.identification.answer import Answer, Separation
from ctfcalc.proofs.checking.report import CORRECT, Report
from ctfcalc.render.document import justification
from ctfcalc.render.formats import is_mathematics
from ctfcalc.render.results import checks
from ctfcalc.render.text import inert, write_text
from ctfcalc.terms.explicit import explicit, monotonic_text, value_text, variable_text
from ctfcalc.terms.formula import Formula, Part, free_values, map_children, of_kind
from ctfcalc.terms.premises import Premises
from ctfcalc.terms.substitution import substitute

LONGEST_CHAIN = 100  # steps; a longer derivation is written as lemmas
WIDEST_FORMULA = 72  # beside which the comments line up
USES_QUERY_VALUES = (Rule.CASE_SPLIT, Rule.COMPLEMENT)  # these may not hold in a lemma, which has a query of its own


def header(graph: Graph, premises: Premises) -> list[str]:
    """The lines that state the graph and the assumptions."""
    lines = ["graph {", *(f"  {statement}" for statement in str(graph).split("\n")), "}"]
    lines.append(f"available {', '.join(premises.available.labels())}")
    domains = premises.domains
    if domains and {variable: tuple(domains.get(variable, ())) for variable in graph.measured} == dict.fromkeys(
        graph.measured, ("0", "1")
    ):
        lines.append("binary")
    else:
        for variable, values in domains.items():
            lines.append(f"domain {variable_text(variable)} = {', '.join(value_text(variable, v) for v in values)}")
    lines += [f"define {each.text}" for each in premises.definitions.values() if each.text]
    return lines + [f"monotonic {text}" for text in sorted(map(monotonic_text, premises.monotonic))]


def _comments(texts: Iterable[object]) -> list[str]:
    return [f"# {inert(str(text))}".rstrip() for text in texts]


def _chain(start: Formula, lines: Sequence[Line]) -> list[str]:
    written = [explicit(line.formula) for line in lines]
    width = max((len(text) for text in written if len(text) <= WIDEST_FORMULA), default=0)
    reasons = _comments(map(justification, lines))
    return [
        explicit(start),
        *(
            f"  {line.relation} {text:<{width}}  {reason}"
            for line, text, reason in zip(lines, written, reasons, strict=True)
        ),
    ]


def _cited_first(lemmas: list[Lemma]) -> list[Lemma]:
    """The lemmas, each before the chains that cite it or that use the part that it defines."""
    number_of = {lemma.title.split()[-1]: index for index, lemma in enumerate(lemmas) if "defines" in lemma.title}
    needs = {}
    for index, lemma in enumerate(lemmas):
        used = (inner.name for line in lemma.lines for inner in of_kind(line.formula, Part))
        needs[index] = sorted(
            {*(number for line in lemma.lines for number in line.cites), *map(number_of.__getitem__, used)}
        )
    return [lemmas[index] for index in TopologicalSorter(needs).static_order()]


def _derivation(derivation: Derivation) -> Iterator[list[str]]:
    """A named part is written as the term that it names, whose own derivation stands above."""
    named = {
        step.after.name: step for step in derivation.steps if step.rule == Rule.NAMING and isinstance(step.after, Part)
    }

    def unnamed(formula: Formula) -> Formula:
        if not isinstance(formula, Part):
            return map_children(formula, unnamed)
        _, subject, part = named[formula.name]
        assert isinstance(part, Part)
        return substitute(subject, {old: new for old, (_, new) in zip(part.arguments, formula.arguments, strict=True)})

    is_whole = any(step.rule in USES_QUERY_VALUES for step in derivation.steps)
    for title, start, lines in _cited_first(outline(derivation, len(derivation.steps) if is_whole else LONGEST_CHAIN)):
        formulas = [start, *(unnamed(line.formula) for line in lines)]
        pairs = zip(lines, formulas, formulas[1:], strict=False)
        changing = [line._replace(formula=after) for line, before, after in pairs if before != after]
        yield [*_comments(filter(None, [title.partition(",")[0]])), *_chain(start, changing)]


def _described(result: Any, **style: Any) -> list[str]:
    return _comments(write_text(result, **(style | {"bold": False})).split("\n"))


def _answer(answer: Answer, **style: Any) -> Iterator[list[str]]:
    if answer.derivation is None or answer.graph.is_class or answer.graph.learned == "pag":
        yield [explicit(answer.query), *_described(answer, **style)]
        return
    for each in (answer, *answer.alternatives):
        assert each.derivation is not None
        *lemmas, main = _derivation(each.derivation)
        yield from lemmas
        yield [*_comments(filter(None, [each.label])), *main, *_comments([*each.notes, *each.assumptions])]


def _report(report: Report) -> Iterator[list[str]]:
    for checked in report.derivations:
        chain = checks.chain_of(checked)
        faults = [checks.explanation(line) for line in checked.lines if line.verdict != CORRECT]
        yield [*_chain(chain.start, chain.lines), *_comments([*faults, checks.ending(checked), *checked.assumptions])]


def _bounds(bounds: Bounds, **style: Any) -> Iterator[list[str]]:
    """A bound with a name such as y' for another value stays a comment, since in a later line it means any value."""
    if bounds.answer:
        yield from _answer(bounds.answer, **style)
        return
    sides = {">=": bounds.lower_formula, "<=": bounds.upper_formula}
    for relation, side in ((relation, side) for relation, side in sides.items() if side is not None):
        others = free_values(side) - free_values(bounds.query)
        is_plain = all(value in bounds.premises.domains.get(variable, ()) for variable, value in others)
        yield [explicit(bounds.query), f"{'' if is_plain else '#'}  {relation} {explicit(side)}"]
    yield _comments([*bounds.why_not_sharp, *bounds.assumptions])


def _constraints(result: ConstraintList) -> Iterator[list[str]]:
    for each in result:
        yield from _derivation(each.derivation) if each.derivation else ()
        yield _comments([each]) if each.kind == "equality" else [str(each)]
    yield _comments([*result.notes, *result.assumptions])


def _contents(result: Any, **style: Any) -> tuple[Graph, Premises, Iterable[list[str]]]:
    match result:
        case Answer(graph=graph, premises=premises):
            return graph, premises, _answer(result, **style)
        case Bounds(graph=graph, premises=premises):
            return graph, premises, _bounds(result, **style)
        case ConstraintList(graph=graph, premises=premises):
            return graph, premises, _constraints(result)
        case Separation(graph=graph, statement=statement):
            return graph, Premises(), [[str(statement), *_described(result, **style)]]
        case Derivation(problem=problem):
            graph = getattr(result, "graph", None) or graph_of(problem.diagram)
            return graph, problem.premises, _derivation(result)
        case Report(file=file):
            return file.graph, file.premises, _report(result)
    raise InputError("a problem file holds only queries, statements and derivations", "Choose another format.")


def _parts(result: Any, **style: Any) -> tuple[list[str], Iterable[list[str]]]:
    """The result's header, and its paragraphs."""
    graph, premises, paragraphs = _contents(result, **style)
    return header(graph, premises), ([unambiguous(line, graph) for line in lines] for lines in paragraphs)


def write_ctf(result: Any, **style: Any) -> str:
    """Several results share one header, so they must share their graph and assumptions."""
    if is_mathematics(result):
        return str(result)
    results = result if isinstance(result, list | tuple) else [result]
    parts = [_parts(each, **style) for each in results]
    asking = [lines for each, (lines, _) in zip(results, parts, strict=True) if not isinstance(each, Separation)]
    headers = asking or [lines for lines, _ in parts]
    if (
        any(lines != headers[0] for lines in headers)
        or len({tuple(lines[: lines.index("}")]) for lines, _ in parts}) > 1
    ):
        raise InputError("these results have different graphs or assumptions", "Write each to a file of its own.")
    return "\n\n".join("\n".join(lines) for lines in [*headers[:1], *(each for _, own in parts for each in own)])
