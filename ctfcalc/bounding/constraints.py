"""What a graph implies for the data: independences, Verma's equalities, and inequalities."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache
from itertools import islice, product
from typing import NamedTuple

from ctfcalc.bounding.cells import NeedsDomain, NoFormula, SplitCells, written
from ctfcalc.bounding.facets import TOO_MANY, Facets
from ctfcalc.bounding.formulas import require_plain
from ctfcalc.bounding.layout import sources_for, split_around
from ctfcalc.bounding.linear import CERTAIN, Linear
from ctfcalc.bounding.splitting import Conjunction, Split
from ctfcalc.calculus.derivation import Derivation
from ctfcalc.calculus.kernel.inequality import Inequality
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.display import Displayable
from ctfcalc.errors import InputError
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.graphs.graph import Graph
from ctfcalc.identification.assumptions import DIAGRAM, POSITIVITY, declared
from ctfcalc.identification.decide.decision import NestedDistricts
from ctfcalc.identification.prove.c_factors import cell
from ctfcalc.identification.prove.construction import Construction
from ctfcalc.identification.prove.proving import conclude
from ctfcalc.inputs import as_domains
from ctfcalc.terms.available import Distribution
from ctfcalc.terms.events import Event, Pair, Statement
from ctfcalc.terms.formula import ONE, Formula, bound_names, factors_of, free_values, term
from ctfcalc.terms.keys import key
from ctfcalc.terms.names import Names, unused_name
from ctfcalc.terms.phrase import Phrase, Symbol, say, variable_list
from ctfcalc.terms.premises import Premises
from ctfcalc.terms.substitution import substitute

MOST_SETS = 256  # of one variable's ancestral sets, or of one district's subsets
MOST_EQUALITIES, MOST_INEQUALITIES = 100, 1000
MOST_FAILURES = 3  # long searches for inequalities that end in nothing
LARGEST_DISTRICT = 12  # in which equalities are looked for
MOST_VARIABLES = 2000
INDEPENDENCE, EQUALITY, INEQUALITY = "independence", "equality", "inequality"


class Constraint(NamedTuple):
    """One statement about the data, which `str` writes in the explicit form."""

    kind: str
    statement: Statement | Phrase
    sides: tuple[Formula, ...] = ()  # the first is equal to the second or, in an inequality, at most that
    derivation: Derivation | None = None  # from a c-factor to the first side, at any values of the names that differ
    proof: Inequality | None = None

    def __str__(self) -> str:
        return str(self.statement)


@dataclass(frozen=True, repr=False)
class ConstraintList(Displayable):
    """The constraints of a graph, by kind. `notes` say what is not listed."""

    graph: Graph
    premises: Premises
    constraints: tuple[Constraint, ...]
    notes: tuple[Phrase, ...] = ()
    assumptions: tuple[Phrase, ...] = ()

    def __iter__(self) -> Iterator[Constraint]:
        return iter(self.constraints)

    def __len__(self) -> int:
        return len(self.constraints)


def _named(variables: set[str]) -> tuple[Event, ...]:
    return tuple(map(Event, sorted(variables)))


def _local_independences(diagram: Diagram, variable: str, earlier: set[str]) -> Iterator[Statement | None]:
    """For each Markov blanket that the variable has in an ancestral set of the earlier ones, its statement or None.

    Leaving out an `idle` sibling takes nothing else from a blanket, so that statement follows by contraction.
    """
    near = {variable, *diagram.siblings[variable]}
    adjacent = near.union(diagram.parents[variable])
    idle = {
        each
        for each in near & earlier
        if earlier.intersection(diagram.siblings[each]) <= near and adjacent.issuperset(diagram.parents[each])
    }
    seen = {frozenset(diagram.district([variable], earlier))}
    districts, needed = list(seen), diagram.ancestors([variable])
    for district in districts:
        joined = {other for member in district for other in diagram.siblings[member] if other in earlier} - district
        largest = earlier - diagram.descendants(joined)
        blanket = (district | diagram.parents_of(district)) - {variable}
        others = largest - blanket - {variable}
        yield Statement((Event(variable),), _named(others), _named(set(blanket))) if others else None
        for member in sorted(district - needed - idle) if len(seen) <= MOST_SETS else ():
            smaller = frozenset(diagram.district([variable], largest - diagram.descendants([member])))
            districts += [] if smaller in seen else [smaller]
            seen.add(smaller)


def independences(diagram: Diagram, notes: list[Phrase]) -> Iterator[Constraint]:
    """The ordered local Markov property, from which every other independence follows (Richardson 2003)."""
    earlier, cut = set[str](), []
    for variable in diagram.variables:
        earlier.add(variable)
        found = list(islice(_local_independences(diagram, variable, earlier), MOST_SETS + 1))
        cut += [variable] * (len(found) > MOST_SETS)
        yield from (Constraint(INDEPENDENCE, statement) for statement in found[:MOST_SETS] if statement)
    if cut:
        notes.append(say("Not all independences of ", variable_list(cut, 8), " are listed: there are too many."))


def _nested(diagram: Diagram, members: frozenset[str]) -> NestedDistricts:
    """The districts through which Tian's algorithm reaches the members' c-factor."""
    districts = [diagram.district(members, diagram.ancestors(members))]
    while districts[-1] != members:
        districts.append(diagram.district(members, diagram.ancestors(members, within=districts[-1])))
    return NestedDistricts(frozenset(), districts)


def _reachable(diagram: Diagram, district: set[str]) -> list[frozenset[str]]:
    """The subsets whose c-factor follows from the district's: sum out a childless member, and take a district."""
    found = [frozenset(district)]
    for members in found:
        for member in sorted(members) if len(found) <= MOST_SETS else ():
            if members.isdisjoint(diagram.children[member]):
                found += [each for each in map(frozenset, diagram.districts(members - {member})) if each not in found]
    return sorted(found, key=len)


def _equality(diagram: Diagram, members: frozenset[str]) -> tuple[Derivation, list[Pair]] | None:
    """The c-factor's derivation, and the values in its estimand on which the c-factor cannot depend."""
    if len((nested := _nested(diagram, members)).districts) == 1:
        return None
    names = Names()
    values = {name: names.fresh(name) for name in diagram.in_order(members | diagram.parents_of(members))}
    problem = Problem(term(cell(diagram, member, values) for member in members), diagram)
    construction = Construction(names, True)
    construction.finish(construction.c_factors.factor(diagram, set(members), values, nested, construction.steps))
    derivation = conclude(problem, [], [construction.steps or []])
    return derivation, sorted(free_values(derivation.estimand) - problem.query_values)


def equalities(diagram: Diagram, notes: list[Phrase]) -> Iterator[Constraint]:
    """A c-factor depends only on its members and their parents, though its formula names more (Tian & Pearl 2002)."""
    seen, cut = set[object](), set[str]()
    for district in diagram.districts(diagram.variables):
        subsets = _reachable(diagram, district) if len(district) <= LARGEST_DISTRICT else []
        cut |= district if not 0 < len(subsets) <= MOST_SETS else set()
        for members in subsets if len(district) > 1 else ():
            if len(seen) > MOST_EQUALITIES:
                cut |= district
            elif found := _equality(diagram, members):
                derivation, idle = found
                cut |= district if derivation.parts else set()  # too long to state
                left = derivation.estimand
                moving = (each for each in factors_of(left) if not free_values(each).isdisjoint(idle))
                keys = {key(substitute(each, dict.fromkeys(free_values(each), "_"))) for each in moving}
                if keys - seen and not derivation.parts:
                    seen |= keys
                    taken = {name for _, name in free_values(left) | bound_names(left)}
                    right = substitute(left, {pair: unused_name(pair[0], taken) for pair in idle})
                    yield Constraint(EQUALITY, say(left, Symbol("="), right), (left, right), derivation)
    if cut:
        notes.append(say("There may be more equalities among ", variable_list(cut, 8), ", which are too many to try."))


def _pearls(split: Split, strata: Conjunction, problem: Problem) -> list[Linear]:
    """For a plain instrument with too many facets to find: Σ_y P(x, y | z(y)) - 1 for each x and z(·) (Pearl 1995)."""
    match [(name, split.arguments(name)) for name in split.inner]:
        case [(x, [z]), (y, [cause])] if cause == x and Distribution() in sources_for(problem, split.members):
            doses, outcomes, levels = map(problem.members, (x, y, z))
            if len(doses) * len(levels) ** len(outcomes) <= MOST_INEQUALITIES:
                return [
                    {
                        term([Event(x, (), dose), Event(y, (), outcome)], [Event(z, (), level), *strata]): Fraction(1)
                        for outcome, level in zip(outcomes, chosen, strict=True)
                    }
                    | {CERTAIN: Fraction(-1)}
                    for dose in doses
                    for chosen in product(levels, repeat=len(outcomes))
                    if len(set(chosen)) > 1
                ]
    return []


def _inequalities_in(problem: Problem, district: set[str], proving: bool) -> Iterator[Constraint]:
    above = problem.diagram.ancestors(district)
    between = problem.diagram.descendants(district) & above
    kept = between | problem.diagram.parents_of(between)
    diagram = problem.diagram.project(kept)
    rising = {cause for cause, effect in problem.monotonic if effect in district}
    instruments = {name for name in kept - district if not all(name in diagram.parents[each] for each in district)}
    is_tried = len(sources_for(problem, district)) > 1
    if not (instruments & diagram.parents_of(district) or rising or is_tried):
        return
    split = split_around(diagram, district, instruments | rising, problem)
    if not any(map(split.arguments, split.inner)):
        return
    names = Names(problem.named_values)
    strata = tuple(Event(name, (), names.fresh(name)) for name in sorted(split.strata))
    cells = cache(lambda: SplitCells(split, problem))
    try:
        forms, refusal = Facets(cells(), strata).inequalities(), None
    except NoFormula as error:
        forms, refusal = _pearls(split, strata, problem), error
    for form in forms:
        smaller: Linear = {each: k for each, k in form.items() if k > 0}
        larger: Linear = {each: -k for each, k in form.items() if k < 0}
        if set(smaller) - {CERTAIN} or set(larger) - {CERTAIN}:
            proof = cells().at_least(larger, smaller, strata) if proving else None
            if proving and not proof:
                refusal = refusal or NoFormula("an inequality has no proof")
                continue
            sides = written(smaller), written(larger)
            yield Constraint(INEQUALITY, say(sides[0], Symbol("<="), sides[1]), sides, None, proof)
    if refusal:
        raise refusal


def inequalities(problem: Problem, notes: list[Phrase], if_lacking: str, proving: bool) -> list[Constraint]:
    """The facets of each district's program, such as Pearl's (1995) instrumental inequalities.

    A note that starts with `if_lacking` names the variables that need a domain.
    """
    effects, found = {effect for _, effect in problem.monotonic}, list[Constraint]()
    lacking, cut, failures = set[str](), set[str](), 0
    for district in problem.diagram.districts(problem.diagram.variables):
        if len(district) == 1 and not district & effects:
            continue
        if failures >= MOST_FAILURES or len(found) > MOST_INEQUALITIES:
            cut |= district
            continue
        try:
            found.extend(_inequalities_in(problem, district, proving))  # those before a refusal stay
        except NeedsDomain as error:
            lacking.update(error.variables)
        except NoFormula as error:
            cut, failures = cut | district, failures + (error.cause == TOO_MANY)
    notes += (
        [say("There may be more inequalities on ", variable_list(cut, 8), ", which are too many to find.")]
        if cut
        else []
    )
    notes += [say(if_lacking, variable_list(lacking, 8), ".")] if lacking else []
    return found


def list_constraints(graph: Graph, premises: Premises, derive: bool = True) -> ConstraintList:
    """What `ctfcalc.constraints` returns, once its arguments are read."""
    require_plain(graph, premises, "constraints")
    if graph.is_class or graph.learned == "pag":
        cause = "a list of constraints needs one diagram, and this graph stands for many"
        raise InputError(cause, 'Settle its edges, as with --edge "A -> B". "ctfcalc fit" tests a whole class.')
    if len(graph.measured) > MOST_VARIABLES:
        raise InputError(f"the graph has {len(graph.measured):,} variables, and the limit is {MOST_VARIABLES:,}")
    if not premises.available.every_experiment and Distribution() not in premises.available.distributions:
        raise InputError("constraints needs observational data on all variables", "Name those you lack with --latent.")
    own = {name: values for name, values in graph.domains.items() if name in graph.diagram and len(values) > 1}
    premises = replace(premises, domains={**as_domains(own, graph), **premises.domains})
    problem, notes = Problem(ONE, graph.diagram, premises), list[Phrase]()
    found = [*independences(graph.diagram, notes), *equalities(graph.diagram, notes)]
    found += inequalities(problem, notes, "To look for inequalities, declare the domains of ", proving=True)
    kinds = {each.kind for each in found}
    stated = [DIAGRAM, *[POSITIVITY] * (EQUALITY in kinds), *(declared(problem) if INEQUALITY in kinds else ())]
    shown = found if derive else [each._replace(derivation=None, proof=None) for each in found]
    return ConstraintList(graph, premises, tuple(shown), tuple(dict.fromkeys(notes)), tuple(stated))
