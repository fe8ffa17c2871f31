"""What an answer rests on."""

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.identification.answer import IDENTIFIED, Answer
from ctfcalc.identification.divisors import doubtful_divisors, signed_divisors
from ctfcalc.terms.algebra import is_single_valued
from ctfcalc.terms.available import SEEN
from ctfcalc.terms.events import Event, Pair
from ctfcalc.terms.formula import Definition, events_in, free_values, knowns_in, terms_in
from ctfcalc.terms.known import Kind
from ctfcalc.terms.names import is_number
from ctfcalc.terms.phrase import Phrase, listing, say, variable_list
from ctfcalc.terms.populations import without_roots
from ctfcalc.terms.premises import Falling

DIAGRAM = say("The graph is right: it shows every direct cause and every hidden common cause.")
POSITIVITY = say("Positivity: the available distributions give every combination of values a probability above 0.")
POSSIBLE = say("The query's condition has a probability above 0.")
NOT_ZERO = say("What the query divides by is not 0.")
ANY_DOMAIN = say("A variable with no declared domain may have any finite number of values.")
MOST_LISTED = 8


def _distinct_values(problem: Problem) -> list[Phrase]:
    values: dict[str, list[str]] = {}
    for variable, value in sorted(problem.query_values):
        values.setdefault(variable, []).append(value)
    return [
        say(listing(Event(variable, (), name) for name in names), " are different values of ", Event(variable), ".")
        for variable, names in values.items()
        if len(names) > 1 and not all(is_number(name) or name in problem.domains.get(variable, ()) for name in names)
    ]


def _domains(problem: Problem) -> list[Phrase]:
    variables: dict[tuple[str, ...], list[str]] = {}
    for variable, values in problem.domains.items():
        variables.setdefault(values, []).append(variable)
    asked = {variable for variable, _ in problem.query_values}
    groups = sorted(variables.items(), key=lambda group: asked.isdisjoint(group[1]))
    stated = []
    for values, names in groups[:MOST_LISTED]:
        everything = len(names) == len(problem.diagram.without_roots.variables) > 1
        subject = say("every variable") if everything else variable_list(names, MOST_LISTED)
        stated.append(say("The domain of ", subject, f" is {{{', '.join(values)}}}."))
    if unlisted := sum(len(names) for _, names in groups[MOST_LISTED:]):
        stated.append(say(f"The declared domains of {unlisted} more variables."))
    return stated


def _positivity(problem: Problem, answer: Answer) -> Phrase:
    """What gives the estimand a value. Data at particular values says nothing of the combinations that it lacks."""
    sources = [source.at(()) for source in problem.available.distributions]
    if not any(source.fixed or source.gaps for source in sources):
        return POSITIVITY
    flags = {flag for source in sources for _, flag in source.gaps}
    formulas = [each for each in (answer.formula, *(part.value for part in answer.parts)) if each is not None]
    uses_gaps = any(e.variable in flags and e.value != SEEN for formula in formulas for e in events_in(formula))
    return say(
        "Positivity: in each available distribution, every combination of the values that it covers has a probability ",
        "above 0 of being seen in full" + ", and with each pattern of gaps" * uses_gaps + ".",
    )  # fmt: skip


def _differences(problem: Problem) -> list[Phrase]:
    stated = []
    for root in problem.diagram.roots:
        own = problem.diagram.children[root]
        which = say("only in the mechanism", "s" * (len(own) > 1), " of ", variable_list(own, MOST_LISTED))
        stated.append(say(f"The population {root[1:]} differs from the target ", which if own else "in nothing", "."))
    return stated


def _functions(problem: Problem, answer: Answer) -> list[Phrase]:
    """What the answer says about each of the query's rules, distributions and coefficients."""
    stated = {}
    for known in knowns_in(problem.query):
        kind, name, body, text = known.function
        if kind == Kind.COMPARISON:
            continue
        variable = Event(known.arguments[0][0]) if known.arguments else ""
        what = say(f"{kind} for ", variable) if variable else say("number")
        if body:
            stated[name] = say(f"The {kind} {text or name} gives only values that ", variable, " can take.")
        elif answer.verdict == IDENTIFIED:
            stated[name] = say(f"{name} is any known ", what, ".")
        else:
            stated[name] = say(f"{name} may be any ", what, ". For a particular one the answer may differ: define it.")
    return list(stated.values())


def assumptions(problem: Problem, answer: Answer) -> tuple[Phrase, ...]:
    stated = [DIAGRAM, *_differences(problem)]
    relies_on_distinct = True
    if answer.formula is not None and answer.verdict == IDENTIFIED:
        stated.append(_positivity(problem, answer))
        conditions = [given for term in terms_in(problem.query) if (given := without_roots(term.given))]
        stated += [POSSIBLE] if conditions else []
        stated += [NOT_ZERO] if doubtful_divisors(problem.query) else []
        is_implied = signed_divisors(problem.query, problem)  # by the line above
        divisors = [*problem.nonzero, *([] if is_implied else signed_divisors(answer.formula, problem))]
        stated += [say(divisor, " is not 0.") for divisor in dict.fromkeys(divisors)]
        if answer.derivation and all(map(is_single_valued, conditions)) and not problem.premises.restricts_models:
            relies_on_distinct = any(step.rule == "contradiction" for step in answer.derivation.steps)
        for variable, name in sorted(free_values(answer.formula).union(*map(_unbound, answer.parts))):
            if not problem.is_fixed(variable, name):
                any_value = say(Event(variable, (), name), " stands for any one value of ", Event(variable))
                stated.append(say(any_value, ": each gives the same result."))
    elif len(problem.domains) < len(problem.diagram.without_roots.variables):
        stated.append(ANY_DOMAIN)
    if relies_on_distinct:
        stated += _distinct_values(problem)
    return (*stated, *declared(problem) + _functions(problem, answer))


def declared(problem: Problem) -> list[Phrase]:
    """The domains and monotonicity."""
    stated = _domains(problem)
    for pair in sorted(problem.monotonic):
        never = " never raises " if isinstance(pair, Falling) else " never lowers "
        stated.append(say("Monotonicity: raising ", Event(pair[0]), never, Event(pair[1]), ", for any unit."))
    return stated


def _unbound(part: Definition) -> set[Pair]:
    return free_values(part.value).difference(part.for_all)
