"""Two counter-models as compact tables. What they share is shown once."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import product
from typing import Any

from ctfcalc.identification.answer import CounterModels
from ctfcalc.render.document import Block, Heading, Paragraph, Tabular, Text
from ctfcalc.terms.events import Event, Root
from ctfcalc.terms.formula import Formula, Value
from ctfcalc.terms.phrase import Latent, Phrase, Symbol, listing, say, variable_list
from ctfcalc.terms.populations import TARGET, population_name

Record = dict[str, Any]  # a model, as `Model.record` gives it


def _latent(model: Record, index: int) -> Latent:
    return Latent(tuple(model["latents"][index]["between"]))


def _latent_blocks(model: Record, index: int) -> list[Block]:
    weights = model["latents"][index]["weights"]
    values = ", ".join(map(str, range(len(weights))))
    return [
        Paragraph(say("The hidden ", _latent(model, index), f" is {values} with probability {', '.join(weights)}."))
    ]


def _tuple(items: Sequence[Text]) -> Phrase:
    return say(items[0]) if len(items) == 1 else say("(", listing(items), ")")


def _in_population(model: Record, variable: str, population: str) -> Record:
    """The variable's mechanism in one population, with no root among its parents."""
    mechanism = model["mechanisms"][variable]
    parents = mechanism["parents"]
    place = {at: str(int(root[1:] == population)) for at, root in enumerate(parents) if isinstance(root, Root)}
    inputs = product(*[model["domains"][parent] for parent in parents])
    cells = [cell for cell, values in enumerate(inputs) if all(values[at] == value for at, value in place.items())]
    alike: dict[tuple[int, ...], list[int]] = {}
    for index, response in enumerate(mechanism["responses"]):
        alike.setdefault(tuple(response[cell] for cell in cells), []).append(index)
    groups = sorted(alike.items())
    return mechanism | {
        "parents": [parent for at, parent in enumerate(parents) if at not in place],
        "responses": [response for response, _ in groups],
        "weights": [[str(sum(Fraction(row[i]) for i in own)) for _, own in groups] for row in mechanism["weights"]],
    }


def _mechanisms(model: Record, variable: str) -> list[list[Block]]:
    """The variable's mechanism, once for each population in which it may differ."""
    mechanism = model["mechanisms"][variable]
    if not (sources := [parent[1:] for parent in mechanism["parents"] if isinstance(parent, Root)]):
        return [_mechanism_blocks(model, variable, mechanism, "The")]
    places = {TARGET: f"Outside {' and '.join(sources)}, as in {population_name(TARGET)}"}
    places |= {name: f"In {name}" for name in sources}
    return [
        _mechanism_blocks(model, variable, _in_population(model, variable, name), f"{words}, the")
        for name, words in places.items()
    ]


def _mechanism_blocks(model: Record, variable: str, mechanism: Record, opening: str) -> list[Block]:
    """The probability of each response function, for each value of the variable's hidden causes."""
    name = Event(variable)
    parents, weights = mechanism["parents"], mechanism["weights"]
    values = {each: [Value(each, value) for value in model["domains"][each]] for each in (variable, *parents)}
    used = [index for index, column in enumerate(zip(*weights, strict=True)) if any(map(Fraction, column))]
    responses = [listing((values[variable][index] for index in mechanism["responses"][r]), " ") for r in used]
    sizes = [len(model["latents"][index]["weights"]) for index in mechanism["latents"]]
    states = list(map(_tuple, product(*[list(map(str, range(size))) for size in sizes]))) if sizes else []
    causes = _tuple([_latent(model, index) for index in mechanism["latents"]])
    caption = say(f"{opening} probabilities of ", name)
    if parents:
        inputs = listing(map(_tuple, product(*[values[parent] for parent in parents])))
        arguments = say(_tuple(list(map(Event, parents))), Symbol("="), inputs)
        caption = say(caption, "'s response functions, each written as its values at ", arguments)
    if len(states) > len(responses):
        header: list[Text] = [causes, *(say(name, ": ", response) for response in responses)]
        rows = [(state, *(row[r] for r in used)) for state, row in zip(states, weights, strict=True)]
    else:
        header = [name, *([say(causes, Symbol("="), state) for state in states] or [say("probability")])]
        rows = [(response, *(row[r] for row in weights)) for response, r in zip(responses, used, strict=True)]
    return [Paragraph(say(caption, ":")), Tabular(tuple(header), tuple(rows))]


def _components(model: Record, relevant: Sequence[str]) -> list[list[Block]]:
    variables = [variable for variable in model["mechanisms"] if variable in relevant]
    latents = sorted({index for variable in variables for index in model["mechanisms"][variable]["latents"]})
    mechanisms = [each for name in variables for each in _mechanisms(model, name)]
    return [_latent_blocks(model, index) for index in latents] + mechanisms


def _approximately(value: Fraction, other: Fraction) -> str:
    """The fraction and, if it is hard to read, enough of its digits to tell it from the other."""
    digits = next((n for n in range(4, 17) if f"{float(value):.{n}g}" != f"{float(other):.{n}g}"), 17)
    return str(value) if value.denominator <= 100 else f"{value} (about {float(value):.{digits}g})"


def blocks(pair: CounterModels, query: Formula, level: int) -> list[Block]:
    one, other = map(Fraction, pair.values)
    values = f" is {_approximately(one, other)} in model 1 and {_approximately(other, one)} in model 2."
    shown: list[Block] = [
        Heading("Counter-models", level),
        Paragraph(say("These two models agree on all the available data, yet ", query, values)),
    ]
    if pair.names:
        choices = (
            say(Value(variable, name), " stands for ", Value(variable, value)) if variable else f"{name} = {value}"
            for (variable, name), value in pair.names.items()
        )
        shown.append(Paragraph(say("Here ", listing(choices), ".")))
    records = [model.record() for model in pair.models]
    relevant = [variable for variable in pair.relevant if not isinstance(variable, Root)]
    if len(relevant) < sum(not isinstance(variable, Root) for variable in records[0]["domains"]):
        shown.append(
            Paragraph(
                say("Only these variables matter: ", variable_list(relevant), ". The others are independent noise.")
            )
        )
    first, second = (_components(model, relevant) for model in records)
    groups = {
        "In both models": [component for component in first if component in second],
        "In model 1": [component for component in first if component not in second],
        "In model 2": [component for component in second if component not in first],
    }
    for title, components in groups.items():
        shown += [Heading(title, 3), *(block for component in components for block in component)] if components else []
    return shown
