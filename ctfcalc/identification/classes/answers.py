"""From the branches of a class to one answer, or to cases with a verdict on the whole."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from ctfcalc.calculus.derivation import Derivation
from ctfcalc.calculus.kernel.problem import Problem
from ctfcalc.calculus.kernel.steps import Certificate
from ctfcalc.graphs.branches import Branch
from ctfcalc.graphs.covers import Cover
from ctfcalc.graphs.diagram import Diagram
from ctfcalc.graphs.graph import Edge, Graph, graph_of
from ctfcalc.identification.answer import (
    IDENTIFIED,
    NOT_IDENTIFIABLE,
    UNDEFINED,
    UNKNOWN,
    Answer,
    Case,
    CounterModels,
    Verdict,
    Witness,
    WitnessKind,
)
from ctfcalc.identification.assumptions import assumptions
from ctfcalc.identification.classes import notes
from ctfcalc.identification.classes.equality import is_accepted
from ctfcalc.identification.classes.groups import Confirmer, Group, descriptions
from ctfcalc.identification.classes.search import BranchSearch, Leaf, Outcome, Question
from ctfcalc.identification.decide.decision import is_identified
from ctfcalc.identification.solve import Options, solve
from ctfcalc.terms.events import Event, variables_in
from ctfcalc.terms.formula import events_in
from ctfcalc.terms.phrase import Phrase, say

MOST_SHORTENED = 16  # cases that get a search for a short derivation, for each unit of effort
MOST_RIVALS = 6  # diagrams of each group that are tried for counter-models
HOLDS = {IDENTIFIED: True, UNDEFINED: True, NOT_IDENTIFIABLE: False, UNKNOWN: None}


def _estimand_events(answer: Answer) -> list[Event]:
    formulas = [] if answer.formula is None else [answer.formula, *(part.value for part in answer.parts)]
    return [event for formula in formulas for event in events_in(formula)]


def query_question(problem: Problem, graph: Graph, derive: bool = False) -> Question[Answer]:
    """Whether the problem's query is identified. The problem's own diagram is not used."""

    def judge(diagram: Diagram) -> Outcome[Answer]:
        answer = solve(_on(problem, diagram), graph, Options(derive=derive, effort=0, try_binary=False))
        obstacle = (*answer.witness.variables, *answer.witness.district) if answer.witness else ()
        return Outcome(HOLDS[answer.verdict], answer, _estimand_events(answer), obstacle)

    def cannot_fail(diagram: Diagram) -> bool:
        return not problem.available.is_partial and is_identified(_on(problem, diagram))

    events, sources = events_in(problem.query), problem.available.distributions
    variables = variables_in(events).union(problem.available.indicators, *problem.monotonic)
    for source in sources if problem.available.is_partial else ():
        variables.update(source.variables or (), source.given, source.held)
    held = set().union(*(each.held for each in sources))
    return Question(judge, events, variables, held, bool(problem.monotonic), cannot_fail)


def _on(problem: Problem, diagram: Diagram) -> Problem:
    domains = {variable: values for variable, values in problem.domains.items() if variable in diagram}
    return replace(problem, diagram=diagram).assuming(domains=domains)


class Answerer:
    """Searches the branches of a class, groups them by estimand, and makes one answer of the groups."""

    def __init__(self, problem: Problem, root: Branch, options: Options) -> None:
        self.problem, self.root, self.options = problem, root, options
        self.graph, self.effort = root.graph, max(1, options.effort)
        self.unanswered = Answer(UNKNOWN, problem.query, self.graph, problem.premises)
        self.search = BranchSearch(root, query_question(problem, self.graph, options.derive), self.effort).run()
        self.verdicts: dict[Verdict, list[Leaf[Answer]]] = {verdict: [] for verdict in HOLDS}
        for leaf in self.search.leaves:
            self.verdicts[leaf.outcome.result.verdict].append(leaf)
        self.confirmer = Confirmer(problem, root, self.verdicts[IDENTIFIED], is_whole=not self.search.unexplored)
        self.groups = self.confirmer.groups()
        failed = (self.verdicts[verdict] for verdict in (NOT_IDENTIFIABLE, UNDEFINED, UNKNOWN))
        self.groups += [Group(leaves[0], leaves) for leaves in failed if leaves]

    def _with_short_derivation(self, group: Group) -> Answer:
        """The group's answer with a short derivation, if the estimand that it ends in is right in every branch too."""
        leader, options = group.leader, self.options._replace(remedies=False)
        if not (options.derive and options.effort) and not options.avoid and not options.alternatives:
            return leader.outcome.result

        def is_right(answer: Answer) -> bool:
            is_true = answer.verdict == IDENTIFIED and not leader.cover.doubtful_path(_estimand_events(answer))
            return is_true and all(leaf is leader or self.confirmer.confirms(answer, leaf) for leaf in group.leaves)

        answer = solve(_on(self.problem, leader.diagram), self.graph, options)
        if not is_right(answer):
            return leader.outcome.result
        return replace(answer, alternatives=tuple(filter(is_right, answer.alternatives)))

    def _failure(self, leaf: Leaf[Answer], wanted: bool = True) -> Answer:
        """The answer on one whole diagram of the branch."""
        options = self.options._replace(
            remedies=False, try_binary=False, countermodels=self.options.countermodels and wanted
        )
        answer = solve(_on(self.problem, leaf.diagram), graph_of(leaf.diagram), options)
        if answer.verdict != leaf.outcome.result.verdict:  # a search that succeeded on the small diagram gave up
            answer = leaf.outcome.result
        return replace(answer, notes=(*answer.notes, *notes.confounding_note(leaf)))

    def _serves_all(self, derivation: Derivation, group: Group) -> bool:
        """Whether the kernel also accepts the leader's derivation in the other branches of the group."""
        events = [event for step in derivation for event in events_in(step.after)]
        claim = (derivation.steps, derivation.estimand, derivation.parts)
        variables = variables_in(events).union(group.leader.cover.variables)
        covers = (
            Cover(leaf.branch, variables, leaf.cover.cleared) for leaf in group.leaves if leaf is not group.leader
        )
        return len(group.leaves) <= MOST_SHORTENED and all(
            not cover.doubtful_path(events)
            and is_accepted(Certificate(replace(derivation.problem, diagram=cover.diagram), *claim))
            for cover in covers
        )

    def _answer_of(self, group: Group, shorten: bool = True) -> Answer:
        answer = group.leader.outcome.result
        if answer.verdict == IDENTIFIED:
            answer = self._with_short_derivation(group) if shorten else answer
            said = [*notes.nil_notes([leaf.branch for leaf in group.leaves], events_in(self.problem.query))]
            if answer.derivation:
                said += notes.cover_note(group.leader.cover, answer.derivation)
                said += (
                    () if self._serves_all(answer.derivation, group) else [notes.branch_note(self.root, group.leader)]
                )
            answer = replace(answer, notes=(*answer.notes, *said))
        elif answer.verdict == NOT_IDENTIFIABLE:
            answer = self._failure(group.leader)
        return answer

    def _orientations(self, own: Sequence[Branch]) -> tuple[tuple[Edge, ...], ...]:
        everything = dict.fromkeys([*(leaf.branch for leaf in self.search.leaves), *self.search.unexplored])
        others = [branch for branch in everything if branch not in own]
        return tuple(dict.fromkeys(map(self.root.edges_of, descriptions(self.root, list(dict.fromkeys(own)), others))))

    def _cases(self) -> Iterator[Case]:
        for number, group in enumerate(self.groups):
            answer = self._answer_of(group, shorten=number < MOST_SHORTENED * self.effort)
            own = [leaf.branch for leaf in group.leaves]
            if any(leaf.branch in own for other in self.groups if other is not group for leaf in other.leaves):
                answer = replace(answer, notes=(*answer.notes, notes.OVERLAP))
            yield Case(self._orientations(own), answer)
        if self.search.unexplored:
            answer = replace(self.unanswered, notes=(say("These branches were not gone through."),))
            yield Case(tuple(map(self.root.edges_of, self.search.unexplored_choices())), answer)

    @cached_property
    def _probes(self) -> list[Leaf[Answer]]:
        return list(self.search.probes())

    @cached_property
    def _rival_models(self) -> CounterModels | None:
        """Models of diagrams in two groups that agree on the data and differ on the query, if any are found.

        It tries any member of each group, and then members whose edges point away from the query's variables.
        """
        from ctfcalc.identification.classes.models import find_rival_models

        groups = [group.leaves[:MOST_RIVALS] for group in self.groups[:MOST_RIVALS]] + [[leaf] for leaf in self._probes]
        if pair := find_rival_models(self.problem, [[leaf.branch.member_diagram() for leaf in own] for own in groups]):
            return pair
        starts = sorted(variables_in(events_in(self.problem.query)))[:MOST_RIVALS]
        varied = [
            [leaf.branch.leading_from(start).member_diagram() for leaf in own for start in starts] for own in groups
        ]
        return find_rival_models(self.problem, varied)

    def _refutation(self, cases: Sequence[Case], marks: Phrase) -> Answer | None:
        """`not_identifiable`, if one diagram of the class fails or two have models that the data cannot tell apart."""
        failed = [case.answer for case in cases if case.answer.verdict == NOT_IDENTIFIABLE]
        failed = failed or [self._failure(leaf) for leaf in self._probes if leaf.outcome.holds is False][:1]
        if failed:
            reason = say("It is not identifiable in some diagrams of the class. The answer depends on ", marks, ".")
            pair, stated = failed[0].countermodels, failed[0].assumptions
        else:
            if not (pair := self._rival_models):
                return None
            reason = say("The answer depends on ", marks, ", and the data cannot tell the directions apart.")
            stated = assumptions(self.problem, self.unanswered)
        shown = pair if self.options.countermodels else None
        witness = Witness(WitnessKind.DIRECTIONS, reason)
        return replace(
            self.unanswered, verdict=NOT_IDENTIFIABLE, witness=witness, countermodels=shown, assumptions=stated
        )

    def verdict(self) -> Verdict:
        """That of `answer`, without the work of explaining each case."""
        verdicts = [group.leader.outcome.result.verdict for group in self.groups]
        if not self.search.unexplored and (len(verdicts) == 1 or verdicts == [IDENTIFIED, UNDEFINED]):
            return verdicts[0]
        fails = NOT_IDENTIFIABLE in verdicts or any(leaf.outcome.holds is False for leaf in self._probes)
        return NOT_IDENTIFIABLE if fails or self._rival_models else UNKNOWN

    def answer(self) -> Answer:
        if len(self.groups) == 1 and not self.search.unexplored:
            answer = self._answer_of(self.groups[0])
            said = notes.uniform_note(self.graph) if answer.verdict != UNKNOWN else ()
            return replace(answer, graph=self.graph, notes=(*answer.notes, *said))
        cases = tuple(self._cases())
        if [case.answer.verdict for case in cases] == [IDENTIFIED, UNDEFINED]:
            note = say("The query's condition is impossible if ", notes.either(cases[1].orientations), ".")
            return replace(cases[0].answer, notes=(*cases[0].answer.notes, note))
        marks = notes.deciding_edges(self.root, cases)
        spent = (notes.budget_note(self.search),) if self.search.unexplored else ()
        if refuted := self._refutation(cases, marks):
            return replace(refuted, notes=spent, cases=cases)
        reason = say(
            "No one estimand was found for all the diagrams of the class, and no two models that the data cannot ",
            "tell apart. The cases differ in ", marks, ".",
        )  # fmt: skip
        available, stated = self.problem.available, assumptions(self.problem, self.unanswered)
        has_experiments = available.every_experiment or any(source.held for source in available.distributions)
        hint = [say("The available experiments may show which directions are right.")] if has_experiments else []
        return replace(self.unanswered, notes=spent or (reason, *hint), cases=cases, assumptions=stated)

    def binary_may_help(self) -> bool:
        """Whether binary variables identify the query in a diagram in which it failed."""
        options = Options(derive=False, try_binary=True)
        failed = self.verdicts[NOT_IDENTIFIABLE][:1]
        return any(solve(_on(self.problem, leaf.diagram), self.graph, options).if_binary for leaf in failed)
