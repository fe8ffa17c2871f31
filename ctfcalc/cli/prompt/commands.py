"""The table of the prompt's commands, and the help that it gives."""

from collections.abc import Callable
from typing import NamedTuple

from ctfcalc.cli.prompt import edits, proofs, questions
from ctfcalc.cli.prompt.rules import rule_help
from ctfcalc.cli.prompt.state import PromptState, Reply
from ctfcalc.errors import InputError, suggestion


class Command(NamedTuple):
    usage: str  # what follows the name; in square brackets if it may be left out
    summary: str
    action: Callable[[PromptState, str], Reply] | None = None  # None for those that the session itself carries out


COMMANDS = {
    "graph": Command("[EDGES or FILE]", "List the graph, or replace it.", edits.graph),
    "add": Command("X -> Y", 'Add edges or variables, or settle a direction. "add" may be left out.', edits.add),
    "remove": Command("X -> Y", "Remove edges. With names alone, remove those variables.", edits.remove),
    "latent": Command("U, V", "Treat variables as unmeasured.", edits.latent),
    "measured": Command("U, V", "Treat latent variables as measured.", edits.measured),
    "differs": Command(
        "trial: Z", "Say where another population may differ from the target.", edits.marking("differs")
    ),
    "selected": Command("S", "Say that the data holds only units with S=1.", edits.marking("selected")),
    "missing": Command("Y: RY", "Say that Y is seen only when RY=1.", edits.marking("missing")),
    "available": Command("obs, do(X)", "Say which data you have, all in one list.", edits.available),
    "domain": Command("X = low, high", "Declare a variable's values, in increasing order.", edits.domain),
    "binary": Command("[X, Y]", "Declare the values 0 and 1: with no names, wherever none are declared.", edits.binary),
    "monotonic": Command(
        "X -> Y [falls]", "Assume that raising X never lowers Y, or never raises it.", edits.monotonic
    ),
    "define": Command("g(L) = L > 200", "Define a rule, a distribution or a coefficient.", edits.define),
    "forget": Command(
        "domain X", 'Drop an assumption; also "monotonic X -> Y", "binary" and "selected S".', edits.forget
    ),
    "models": Command("", 'Prove the last "no" with two counter-models.', questions.models),
    "bounds": Command("[QUERY]", "Bound the query, or the last one, by formulas.", questions.bounds),
    "constraints": Command("", "List what the graph implies for the data.", questions.constraints),
    "derive": Command("[QUERY or NUMBER]", "Start a derivation, or return to a question of show.", proofs.derive),
    "apply": Command("RULE ...", "Apply one rule to the last line.", proofs.apply),
    "back": Command("", "Take the last line of the derivation away.", proofs.back),
    "hint": Command("", "Name a step that leads on to the data.", proofs.hint),
    "step": Command("", "Take that step.", proofs.step),
    "finish": Command("", "Take all the steps that remain.", proofs.finish),
    "show": Command("", "List the graph, the assumptions, and the questions with their derivations.", questions.show),
    "undo": Command("", "Take back the last change. Files stay as they are."),
    "redo": Command("", "Bring back what undo took."),
    "notation": Command("Y(x)", "Write responses as Y_x, Y(x), Y^x or with do.", edits.notation),
    "symbol": Command("X=A", "Write a variable with your own symbol.", edits.symbol),
    "export": Command("FILE or FORMAT [FILE]", 'Write the last answer or derivation. "export!" replaces a file.'),
    "save": Command("[FILE.ctf]", 'Save everything as a problem file. "save!" replaces another file.'),
    "load": Command("FILE.ctf", 'Carry on with a problem file. "load!" sets unsaved work aside.'),
    "help": Command("[COMMAND]", "Explain the prompt, or one command."),
    "quit": Command("", "Leave."),
}
ALIASES = {"?": "help", "exit": "quit", "settle": "add", "rule": "apply"}
OVERVIEW = """\
Graph    Z -> X -> Y; X <-> Y    remove X <-> Y    latent Z    measured Z
         graph FILE              differs trial: Z  selected S  missing Y: RY
Assume   available obs, do(X)    domain X = a, b   binary      monotonic X -> Y
         forget domain X         define g(L) = L > 200
Ask      P(y_x | x')             ATE(X, Y)         Y_x _||_ X | Z      models
         bounds ATE(X, Y)        constraints
Prove    derive P(y_x | x')      then type each next line:  = sum[z](...)
         apply conditioning on Z         apply 2 add x drop x'       apply do 2
         hint    step    finish    back
Keep     save work.ctf           load work.ctf     export proof.tex
Also     show   undo   redo      notation Y(x)     symbol X=A          quit

Tab completes, Ctrl-C stops, Ctrl-D leaves. "help apply" explains one command."""


def explain(text: str) -> str:
    if not text:
        return OVERVIEW
    if (name := ALIASES.get(text.lower(), text.lower())) not in COMMANDS:
        raise InputError(f"there is no command {text}", suggestion(text, COMMANDS))
    said = f"{name} {COMMANDS[name].usage}".strip() + f"\n  {COMMANDS[name].summary}"
    return f"{said}\n\n{rule_help()}" if name == "apply" else said
