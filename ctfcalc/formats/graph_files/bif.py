"""Reading a Bayesian network's structure and domains from BIF. The probabilities, most of any file, are skipped."""

import re

from ctfcalc.errors import InputError, suggestion
from ctfcalc.formats.draft import Draft
from ctfcalc.graphs.graph import Graph

QUOTED = r'"[^"\n]*+"'
COMMENT = re.compile(rf"{QUOTED}|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
INSIDE = rf'[^{{}}"]++|{QUOTED}'
BLOCK = re.compile(
    rf"(network|variable|probability)\b((?:{INSIDE})*+)\{{((?:{INSIDE}|\{{(?:{INSIDE})*+\}})*+)\}}[\s;]*", re.IGNORECASE
)
VALUES = re.compile(rf"discrete\s*\[\s*(\d{{1,9}})\s*\]\s*\{{((?:{INSIDE})*+)\}}", re.IGNORECASE)
PROPERTY = re.compile(rf"\bproperty\s((?:[^;\"]++|{QUOTED})*+)", re.IGNORECASE)


def read_bif(text: str) -> Graph:
    bare = COMMENT.sub(lambda found: found[0] if found[0][0] == '"' else " " * len(found[0]), text)
    draft = Draft()
    families: dict[str, tuple[list[str], int]] = {}
    offset = len(bare) - len(bare.lstrip())
    while offset < len(bare):
        if not (block := BLOCK.match(bare, offset)):
            fix = "Each block is a network, variable or probability, with its braces closed."
            raise InputError("this BIF block cannot be read", fix, text, offset)
        keyword, heading, body = block[1].lower(), block[2].strip(), block[3]
        if keyword == "variable":
            name, values = heading.strip('"'), VALUES.search(body)
            if name in draft.variables:
                raise InputError(f"the variable {name} is declared twice", "", text, offset)
            draft.add_node(name, properties(VALUES.sub("", body)))
            if values:
                draft.declare(name, items(values[2]))
                if len(draft.domains[name]) != int(values[1]):
                    cause = f"the variable {name} declares {values[1]} values and lists {len(draft.domains[name])}"
                    raise InputError(cause, "", text, offset)
        elif keyword == "probability":
            child, *parents = items(heading.removeprefix("(").removesuffix(")")) or [""]
            if child in families:
                raise InputError(f"the variable {child} has two probability blocks", "", text, offset)
            families[child] = parents, offset
        offset = block.end()
    for child, (listed, offset) in families.items():
        parents = [name for item in listed for name in ([item] if item in draft.variables else item.split())]
        for name in (child, *parents):
            if name not in draft.variables:
                raise InputError(f"{name} is not a declared variable", suggestion(name, draft.variables), text, offset)
        for parent in parents:
            draft.add_edge(parent, "->", child)
    for name in draft.variables:
        if name not in families:
            raise InputError(f"the variable {name} has no probability block", "Check that the file is complete.")
    return draft.finish()


def properties(body: str) -> dict[str, str]:
    """A variable's properties as attributes. One that is not `key = value` is a note."""
    attributes = {}
    for number, text in enumerate(PROPERTY.findall(body), 1):
        key, equals, value = (part.strip() for part in text.strip().strip('"').partition("="))
        attributes[{"position": "pos"}.get(key, key) if equals else f"note {number}"] = value if equals else key
    return attributes


def items(text: str) -> list[str]:
    """The names in a list. Commas and a bar part them or, in older files, spaces."""
    spaces = "" if re.search("[,|]", re.sub(QUOTED, "", text)) else r"\s"
    found = (item.strip() for item in re.findall(rf'{QUOTED}|[^",|{spaces}]+', text))
    return [item.strip('"') for item in found if item]
