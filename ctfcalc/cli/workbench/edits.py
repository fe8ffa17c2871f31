"""What the page's controls do to the problem. Each edit takes the prompt's state and gives its reply."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ctfcalc.cli.prompt import edits as prompt
from ctfcalc.cli.prompt.sheet import NOTE, QUESTION, Item, Sheet, items_of
from ctfcalc.cli.prompt.state import PromptState, Reply
from ctfcalc.cli.workbench.outline import outline
from ctfcalc.cli.workbench.renaming import renamed
from ctfcalc.cli.workbench.sheets import question_of, state_of
from ctfcalc.errors import InputError
from ctfcalc.grammar.effects import effect_named
from ctfcalc.grammar.expressions import is_statement, parse_query, parse_statement
from ctfcalc.graphs.editing import with_edge, without_edge, without_variable
from ctfcalc.graphs.graph import Edge, Graph
from ctfcalc.identification.answer import Answer, Remedy, RemedyKind
from ctfcalc.inputs import as_problem
from ctfcalc.models.naming import binary_domain, by_variable
from ctfcalc.terms.explicit import variable_text


def _redrawn(state: PromptState, graph: Graph) -> Reply:
    sheet, dropped = state.sheet.with_graph(graph)
    if not graph.variables:  # the language has no empty graph
        sheet = sheet.rewritten(lambda item: [] if item.kind == "graph" else [item])
    return state.on(sheet), list(dropped)


def _new_name(graph: Graph, name: str) -> str:
    if not (name := name.strip()) or not name.isprintable():
        raise InputError("a variable needs a name, made of printable characters")
    if name in graph.variables:
        raise InputError(f"there is already a variable {variable_text(name)}", "Choose another name.")
    return name


def add_variable(state: PromptState, name: str) -> Reply:
    graph = state.sheet.graph
    return _redrawn(state, replace(graph, variables=(*graph.variables, _new_name(graph, name))))


def remove_variable(state: PromptState, name: str) -> Reply:
    return _redrawn(state, without_variable(state.graph, name))


def rename(state: PromptState, name: str, to: str) -> Reply:
    state.graph.require([name])
    return state.on(renamed(state.sheet, name, _new_name(state.graph, to))), []


def connect(state: PromptState, new: list[str] | None = None, old: list[str] | None = None) -> Reply:
    """Add an edge, remove one, or put one in another's place."""
    graph = state.graph
    if old:
        graph = without_edge(graph, Edge(*old))
        graph = replace(graph, unsure=state.graph.unsure) if new else graph
    return _redrawn(state, with_edge(graph, Edge(*new)) if new else graph)


def mark(state: PromptState, name: str, kind: str, value: Any) -> Reply:
    """`value` is a truth value for `latent` and `selected`, populations for `differs` and a variable for `missing`."""
    graph = state.graph

    def marked(variables: frozenset[str], is_marked: bool) -> frozenset[str]:
        return variables | {name} if is_marked else variables - {name}

    if kind == "differs":
        named = value.replace(",", " ").split()
        differs = {
            each: marked(graph.differs.get(each, frozenset()), each in named) for each in [*graph.differs, *named]
        }
        emptied = {each for each, differing in graph.differs.items() if differing and not differs[each]}
        change: Any = {each: differing for each, differing in differs.items() if each not in emptied}
    elif kind == "missing":
        change = {each: shows for each, shows in {**graph.missing, name: value}.items() if shows}
    else:
        change = marked({"latent": graph.latent, "selected": graph.selected}[kind], value)
    return _redrawn(state, replace(graph, **{kind: change}))


def _entry(text: str) -> Item | None:
    """The text as one entry of a problem file, if it is one."""
    items = [item for item in items_of(text) if item.kind != NOTE]
    return items[0] if len(items) == 1 and len(items[0].bodies) == 1 else None


def available(state: PromptState, data: str) -> Reply:
    if not data.strip():
        return state.on(state.sheet.rewritten(lambda item: [] if item.kind == "available" else [item])), []
    changed, _ = prompt.available(state, data)
    if not _entry(f"available {data}\n"):
        raise InputError("a problem file would not read this as one list", "Put commas between its parts.")
    return changed, []


def assume(state: PromptState, line: str) -> Reply:
    if not (item := _entry(line)) or item.kind in ("graph", QUESTION):
        raise InputError("this is not an assumption", "Write binary, domain X = low, high, or monotonic X -> Y.")
    sheet = state.sheet if item in state.sheet.items else state.sheet.with_item(item)
    _ = sheet.read(item), sheet.settings  # refuses one that is bad, or that contradicts another
    return state.on(sheet), []


def forget(state: PromptState, line: str) -> Reply:
    return state.on(state.sheet.rewritten(lambda item: [] if item.text == line else [item])), []


def ask(state: PromptState, query: str) -> Reply:
    """The query takes the current question's place, unless that has a derivation, which stays."""
    sheet = state.sheet
    (parse_statement if is_statement(query) else parse_query)(query, state.reading_graph)
    if not (item := _entry(query)) or item.kind != QUESTION:
        raise InputError("a problem file would not read this as one question", "Put it in brackets.")
    if state.current is not None and (old := question_of(state)).title == item.title:
        return state, []
    if state.current is None or old.bodies[1:]:
        return replace(state, sheet=sheet.with_item(item), current=len(sheet.questions)), []
    remark = old.text[len(old.bodies[0]) :]
    return state.on(sheet.with_question(state.current, item._replace(text=item.text + remark))), []


def ask_effect(state: PromptState, name: str, cause: str, outcome: str) -> Reply:
    """An effect that needs more gets a mediator or a path to start from, which can be typed over."""
    diagram, effect = state.graph.settled_part, effect_named(name)
    state.graph.require([cause, outcome])
    leading = diagram.ancestors([outcome])
    path = [cause]
    while onward := [each for each in sorted(diagram.children[path[-1]]) if each in leading]:
        path.append(min(onward, key=lambda each: each == outcome))
    path = [each for each in path if each not in state.graph.latent]
    x, y, w = map(variable_text, (cause, outcome, path[1] if path[2:] else cause))
    if effect and effect.takes in ("mediators", "values") and not path[2:]:
        raise InputError(f"{name} needs a mediator, and none is drawn between {x} and {y}")
    more = {"mediators": w, "values": f"{w}=0", "paths": " -> ".join(map(variable_text, path))}
    return ask(state, f"{name}({', '.join(filter(None, [x, y, more.get(effect.takes if effect else '')]))})")


def drop_question(state: PromptState) -> Reply:
    going, sheet = question_of(state), state.sheet
    place = next(place for place, item in enumerate(sheet.items) if item is going)
    start = place - (place > 0 and sheet.items[place - 1] == Item(NOTE, ""))
    sheet = replace(sheet, items=sheet.items[:start] + sheet.items[place + 1 :])
    return replace(state, sheet=sheet, current=max(0, (state.current or 0) - 1)), []


def with_remedy(sheet: Sheet, answer: Answer, remedy: Remedy) -> Sheet | None:
    """None if no edit says the remedy, as when a hidden cause is due to a latent variable."""
    graph = sheet.graph
    if remedy.kind == RemedyKind.EDGES:
        absent = [each for each in graph.edges if str(each) in remedy.changes]
        graph = replace(graph, edges=tuple(each for each in graph.edges if each not in absent))
        if graph.is_class or len(absent) < len(remedy.changes):
            return None
        return None if any(b in graph.diagram.siblings[a] for a, _, b in absent) else sheet.with_graph(graph)[0]
    names = {variable_text(each): each for each in graph.measured}
    others = [each for each in remedy.changes if each not in names or remedy.kind == RemedyKind.EXPERIMENTS]
    if remedy.kind == RemedyKind.MONOTONIC:
        sheet = sheet.with_item(Item("monotonic", f"monotonic {others[0]}"))
    elif others:
        held = [item.title for item in sheet.of_kind("available")] or ["obs"]
        sheet = sheet.with_available(", ".join([*held, *others]))
    named = by_variable(as_problem(answer.query, graph, answer.premises, graph.settled_part).query_values)
    for variable in (names[each] for each in remedy.changes if each not in others):
        sheet = sheet.with_domain(variable, binary_domain(named.get(variable, ())))
    return sheet if remedy.changes else None


EDITS: dict[str, Callable[..., Reply]] = {
    action.__name__: action
    for action in (
        *(add_variable, remove_variable, rename, connect, mark),
        *(available, assume, forget, ask, ask_effect, drop_question),
    )
}


def changed(state: PromptState, remarks: list[str]) -> dict[str, Any]:
    """What the page is told of a change."""
    return {
        "text": (text := state.sheet.text()),
        "question": state.current,
        "remarks": remarks,
        "outline": outline(text),
    }


def edit(text: str, question: int, action: str, **details: Any) -> dict[str, Any]:
    return changed(*EDITS[action](state_of(text, question), **details))
