"""What the page's controls do to the problem. Each edit takes the prompt's state and gives its reply."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ctfcalc.cli.prompt import edits as prompt
from ctfcalc.cli.prompt.sheet import NOTE, QUESTION, Item, items_of
from ctfcalc.cli.prompt.state import PromptState, Reply
from ctfcalc.cli.workbench.named_file import links_in
from ctfcalc.cli.workbench.outline import outline
from ctfcalc.cli.workbench.renaming import renamed
from ctfcalc.cli.workbench.sheets import question_of, state_of
from ctfcalc.errors import InputError
from ctfcalc.grammar.effects import EFFECTS, Effect
from ctfcalc.grammar.expressions import is_statement, parse_statement
from ctfcalc.graphs.editing import with_edge, without_edge, without_variable
from ctfcalc.graphs.graph import Edge, Graph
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
        raise InputError("this is not an assumption", "Start with binary, domain, monotonic or define.")
    sheet = state.sheet if item in state.sheet.items else state.sheet.with_item(item)
    _ = sheet.read(item), sheet.settings  # refuses one that is bad, or that contradicts another
    return state.on(sheet), []


def forget(state: PromptState, line: str) -> Reply:
    return state.on(state.sheet.rewritten(lambda item: [] if item.text == line else [item])), []


def ask(state: PromptState, query: str) -> Reply:
    """The query takes the current question's place, unless that has a derivation, which stays."""
    sheet = state.sheet
    if is_statement(query):
        parse_statement(query, state.reading_graph)
    else:
        sheet.query(query)
    if not (item := _entry(query)) or item.kind != QUESTION:
        raise InputError("a problem file would not read this as one question", "Put it in brackets.")
    if state.current is not None and (old := question_of(state)).title == item.title:
        return state, []
    if state.current is None or old.bodies[1:]:
        return replace(state, sheet=sheet.with_item(item), current=len(sheet.questions)), []
    remark = old.text[len(old.bodies[0]) :]
    return state.on(sheet.with_question(state.current, item._replace(text=item.text + remark))), []


def _last_argument(effect: Effect, graph: Graph, cause: str, outcome: str) -> str:
    """A mediator, a path or an instrument to start from, which can be typed over."""
    diagram, x, y = graph.settled_part, variable_text(cause), variable_text(outcome)
    if effect.takes == "instrument":
        near = sorted(diagram.parents[cause], key=lambda each: (outcome in diagram.children[each], each))
        if not (measured := [each for each in near if each != outcome and each not in graph.latent]):
            raise InputError(f"{effect.name} needs an instrument, and no measured cause of {x} is drawn")
        return variable_text(measured[0])
    leading, path = diagram.ancestors([outcome]), [cause]
    while onward := [each for each in sorted(diagram.children[path[-1]]) if each in leading]:
        path.append(min(onward, key=lambda each: each == outcome))
    names = [variable_text(each) for each in path if each not in graph.latent]
    if effect.takes == "paths":
        if not names[1:]:
            raise InputError(f"{effect.name} needs a path, and none is drawn from {x} to {y}")
        return " -> ".join(names)
    if not names[2:]:
        raise InputError(f"{effect.name} needs a mediator, and none is drawn between {x} and {y}")
    return names[1] + "=0" * (effect.takes == "values")


def ask_effect(state: PromptState, name: str, cause: str, outcome: str) -> Reply:
    state.graph.require([cause, outcome])
    arguments, effect = [variable_text(cause), variable_text(outcome)], EFFECTS[name.lower()]
    if effect.takes:
        arguments.append(_last_argument(effect, state.graph, cause, outcome))
    return ask(state, f"{name}({', '.join(arguments)})")


def drop_question(state: PromptState) -> Reply:
    going, sheet = question_of(state), state.sheet
    place = next(place for place, item in enumerate(sheet.items) if item is going)
    start = place - (place > 0 and sheet.items[place - 1] == Item(NOTE, ""))
    sheet = replace(sheet, items=sheet.items[:start] + sheet.items[place + 1 :])
    return replace(state, sheet=sheet, current=max(0, (state.current or 0) - 1)), []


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
    state, remarks = EDITS[action](state_of(text, question), **details)
    if (links := links_in(text)) and not links_in(state.sheet.text()):
        remarks.append(f"The graph is now written in the problem. {links[0]} stays as it was.")
    return changed(state, remarks)
