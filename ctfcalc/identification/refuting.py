"""The answer to a query for which no proof was found."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.identification.answer import NOT_IDENTIFIABLE, Answer, CounterModels, Witness, WitnessKind
from ctfcalc.identification.completeness import decision_is_complete
from ctfcalc.identification.decide.decision import Decision
from ctfcalc.parallel import stage
from ctfcalc.terms.algebra import spread
from ctfcalc.terms.formula import Formula, Term, free_values, operands_of, terms_in
from ctfcalc.terms.phrase import say, variable_list

NO_PAIR = say("The search for small counter-models found none within its budget.")
MEDIATED = say(
    "Monotonicity of a whole effect does not say whether a mediator rises or falls, and the formula may depend on ",
    "which. If you know, declare the mediator monotonic too.",
)  # fmt: skip


def is_settled(problem: Problem, failures: dict[Term, Decision]) -> bool:
    """Whether the failure is final: the decision procedure is complete here, and one term fails, in a plain sum."""
    if not decision_is_complete(problem) or any(made.verdict != NOT_IDENTIFIABLE for made in failures.values()):
        return False
    if isinstance(problem.query, Term):
        return True
    failing = [spread(each) for each in operands_of(problem.query) if not failures.keys().isdisjoint(terms_in(each))]
    (coefficient, names, tops, bottoms), *others = failing
    return bool(coefficient) and not (others or names or bottoms) and len(tops) == 1 and isinstance(tops[0], Term)


def _is_closed(problem: Problem) -> bool:
    """A line of a proof by hand may have names that stand for any value, and a model needs particular ones."""
    return free_values(problem.query) <= problem.query_values


def plainly_fails(problem: Problem) -> bool:
    """Whether a glance with the rank test shows that no proof exists, so that none need be sought."""
    from ctfcalc.identification.rank.search import moves_at_a_glance

    return _is_closed(problem) and moves_at_a_glance(problem)


def refute_by_rank(problem: Problem, unanswered: Answer, with_models: bool, quick: bool = False) -> Answer | None:
    """`not_identifiable` if the rank test shows it, with counter-models if they are wanted and found."""
    from ctfcalc.identification.rank.search import QUICK, THOROUGH, find_by_rank

    with stage("running the rank test"):
        evidence = _is_closed(problem) and find_by_rank(problem, QUICK if quick else THOROUGH, with_models)
    if not evidence:
        return None
    variables = evidence.diagram.without_roots.variables
    description = say(
        "The mechanisms of ", variable_list(variables), " can change so that the query moves while all the available ",
        f"data stays as it is. A rank test showed this at {evidence.points} random points; the chance that it errs is ",
        "below one in a billion.",
    )  # fmt: skip
    answer = unanswered.but(verdict=NOT_IDENTIFIABLE, witness=Witness(WitnessKind.RANK, description, variables))
    if not with_models:
        return answer
    from ctfcalc.identification.countermodels.search import countermodels_within

    pair = countermodels_within(problem, evidence.diagram, evidence.domains)
    return answer.but(countermodels=pair, notes=answer.notes if pair else (NO_PAIR, *answer.notes))


def with_data_values(problem: Problem, answer: Answer) -> Answer:
    """The answer, with new counter-models if those for the whole tables lack a value at which the data is known."""
    if not (pair := answer.countermodels) or all(x in pair.models[0].domains[v] for v, x in problem.available.values):
        return answer
    from ctfcalc.identification.countermodels.search import find_countermodels

    pair = find_countermodels(problem)
    return answer.but(countermodels=pair, notes=answer.notes if pair else (*answer.notes, NO_PAIR))


def _witness(query: Formula, failures: dict[Term, Decision]) -> Witness | None:
    term, decision = next(iter(failures.items()))
    if (witness := decision.witness) and term != query:
        return replace(witness, description=say("In ", term, ": ", witness.description))
    return witness


def obstructed(unanswered: Answer, failures: dict[Term, Decision]) -> Answer:
    """`not_identifiable`, for failures that are settled."""
    return unanswered.but(verdict=NOT_IDENTIFIABLE, witness=partial(_witness, unanswered.query, failures))


def has_no_proof(problem: Problem, models: Callable[[], CounterModels | None]) -> Callable[[], bool]:
    """Whether counter-models or a glance with the rank test show it, which is worked out when it is first asked."""
    return cache(lambda: bool(models()) or plainly_fails(problem))


def countermodels_of(problem: Problem) -> Callable[[], CounterModels | None]:
    """The search for counter-models, which runs when it is first needed."""

    @cache
    def search() -> CounterModels | None:
        from ctfcalc.identification.countermodels.search import find_countermodels

        with stage("looking for counter-models"):
            return find_countermodels(problem) if _is_closed(problem) else None

    return search


def refute(
    problem: Problem,
    unanswered: Answer,
    failures: dict[Term, Decision],
    with_models: bool,
    models: Callable[[], CounterModels | None],
) -> Answer:
    """`not_identifiable` where the decision procedure is complete, or counter-models show it. Otherwise `unknown`."""
    pair = models()
    term, witness = next(iter(failures)), _witness(problem.query, failures)
    if pair or is_settled(problem, failures):
        witness = witness or Witness(
            WitnessKind.COUNTER_MODELS, say("Two models agree on the data and differ on the query.")
        )
        notes = () if pair else (NO_PAIR,)
        shown = pair if with_models else None
        return unanswered.but(verdict=NOT_IDENTIFIABLE, witness=witness, countermodels=shown, notes=notes)
    if shown_by_rank := refute_by_rank(problem, unanswered, with_models):
        return shown_by_rank
    reason = say(
        term, " is not identified on its own with general domains. No proof was found that its failure cancels or ",
        "that the assumptions remove it, and no counter-models were found, within the budgets.",
    )  # fmt: skip
    hints = [witness.description] if witness else []
    if any(len(problem.diagram.descendants([x]) & problem.diagram.ancestors([y])) > 2 for x, y in problem.monotonic):
        hints.append(MEDIATED)
    return unanswered.but(notes=(reason, *hints))
