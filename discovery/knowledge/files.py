"""Tetrad's knowledge files.

In `addtemporal`, `1*` forbids edges within the tier, and `1-` those to any but the next tier. In `forbiddengroup` and
`requiredgroup`, a line of causes is followed by a line of effects. A `*` in a name stands for any characters, and `//`
starts a comment. Knowledge about a column that was left out is ignored.
"""

import os
import re

from ctfcalc.discovery.knowledge import Knowledge, Names
from ctfcalc.errors import InputError
from ctfcalc.formats.files import content_of, decoded, located, name_of, plain_lines

SECTIONS = ("addtemporal", "forbiddirect", "requiredirect", "forbiddengroup", "requiredgroup")
TIER = re.compile(r'"?(\d{1,9})(?:\.0)?([*-]{0,2})"?(?:[\s,;:]+(.*))?')
WORD = re.compile(r'"([^"]*)"|([^\s,;"]+)')
FIELD = re.compile(r'"([^"]*)"|([^\s,"][^,"]*)')  # in a file that starts with "/knowledge comma"
ARROWS = ("->", "-->")


def read_knowledge(path: str | os.PathLike[str]) -> Knowledge:
    """The tiers and the required and forbidden edges of a knowledge file, in Tetrad's format.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "knowledge.txt")
    ...     _ = path.write_text("addtemporal\\n1 age sex\\n2 income")
    ...     [list(tier) for tier in read_knowledge(path).tiers]
    [['age', 'sex'], ['income']]
    """
    with located(name_of(path)):
        return parse_knowledge(decoded(content_of(path)), name_of(path))


def parse_knowledge(text: str, source: str = "") -> Knowledge:
    """Tiers (`2*` forbids edges within one, `2-` all but those to the next), single edges and groups of edges."""
    tiers: dict[int, list[str]] = {}
    flags: dict[int, str] = {}
    edges: dict[str, list[tuple[Names, Names]]] = {"forbid": [], "requir": []}
    text, section, token = plain_lines(text), "", WORD
    causes: tuple[list[str], int] | None = None  # a group's first line, and its place

    def refuse(fault: str, fix: str, offset: int) -> InputError:
        return InputError(fault, fix, text, offset, source)

    def end_section() -> None:
        if causes:
            raise refuse("this group has causes but no effects", "List its effects on the next line.", causes[1])

    for match in re.finditer(r"[^\s,;][^\n]*", text):
        line, offset = re.sub(r"(^|\s)(//|#).*", "", match[0]).rstrip(" \t,;"), match.start()
        heading = line.strip('":').lower()
        if not heading:
            continue
        names = [name for name in _names(token, line) if name not in ARROWS]
        if heading.startswith("/knowledge"):
            token = FIELD if "comma" in heading else WORD
        elif heading in SECTIONS:
            end_section()
            section = heading
        elif not section or heading.startswith("tierstructure"):
            raise refuse("expected the name of a section", f"The sections are {', '.join(SECTIONS)}.", offset)
        elif section == "addtemporal":
            if not (tier := TIER.fullmatch(line)):
                fix = f'Write a tier as "1 age sex". The other sections are {", ".join(SECTIONS[1:])}.'
                raise refuse("expected a tier's number", fix, offset)
            tiers.setdefault(int(tier[1]), []).extend(_names(token, tier[3] or ""))
            flags[int(tier[1])] = flags.get(int(tier[1]), "") + tier[2]
        elif section.endswith("direct"):
            if len(names) != 2:
                fix = "Write one edge on each line, and put a name with spaces in quotes."
                raise refuse("expected two names, a cause and its effect", fix, offset)
            edges[section[:6]].append((names[0], names[1]))
        elif causes:
            edges[section[:6]].append((causes[0], names))
            causes = None
        else:
            causes = (names, offset)
    end_section()
    if not section:
        raise InputError("the file holds no knowledge", f"The sections are {', '.join(SECTIONS)}.", source=source)
    ordered = [tiers[number] for number in sorted(tiers)]
    for place, number in enumerate(sorted(tiers)):
        if "*" in flags[number]:
            edges["forbid"].append((ordered[place], ordered[place]))
        if "-" in flags[number]:
            edges["forbid"].append((ordered[place], [name for later in ordered[place + 2 :] for name in later]))
    return Knowledge(ordered, edges["requir"], edges["forbid"], source)


def _names(token: re.Pattern[str], text: str) -> list[str]:
    return [name for quoted, plain in token.findall(text) if (name := (quoted or plain).strip())]
