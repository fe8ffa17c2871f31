"""Mathematics as it is printed, in text or LaTeX, respelled in the language of expression.lark."""

import re
from collections.abc import Callable
from difflib import SequenceMatcher
from typing import TypeVar

from ctfcalc.errors import InputError
from ctfcalc.grammar.effects import effect_named
from ctfcalc.grammar.syntax import DEEPEST_BRACKETS
from ctfcalc.grammar.vocabulary import Vocabulary
from ctfcalc.terms.explicit import quoted
from ctfcalc.terms.greek import GREEK
from ctfcalc.terms.names import is_number

Result = TypeVar("Result")
STRING = r'"(?:[^"\\]|\\.)*+"?|#[^\r\n]*'
SURELY_PRINTED = re.compile(r"[\\$]|(?:Σ|∑|sum)_|\^[^\W\d]|\^\{")
LATEX = re.compile(rf"{STRING}|\\(?:[A-Za-z]+|.)|[^\\\"#{{}}$&_^]+|.", re.DOTALL)
SIGNS = {"mid": "|", "vert": "|", "cdot": " * ", "times": " * ", "le": "<=", "leq": "<=", "ge": ">=", "geq": ">="}
SIGNS |= {"ne": "!=", "neq": "!=", "lt": "<", "gt": ">", "sim": "~", "to": "->", "rightarrow": "->", "perp": "⊥"}
SIGNS |= {"indep": "⊥", "Pr": "P", "sum": " Σ", "prime": "'", "ast": "*", "star": "*", "{": "(", "}": ")", "_": "_"}
SIGNS |= dict.fromkeys([*",;: \n\\[]()", "quad", "qquad"], " ") | GREEK
SILENT = re.compile(r"!|left|right|middle|[bB]igg?[lrm]?|(no)?limits|displaystyle|textstyle|math(bin|rel|op)|nonumber")
FONTS = re.compile(r"math(rm|bb|bf|it|sf|bbm|ds)|text(rm|it|sf|normal)?|operatorname")
LAYOUT = re.compile(rf"{STRING}|\\(?:begin|end)\{{(?:align|equation|split)\w*\*?\}}|&&.*|\\\\\*?")
NAME = re.compile(r"[^\W\d]\w*")
PIECE = re.compile(
    rf"{STRING}|(?:Σ|∑|sum)_|[0-9.]++(?:[eE][-+]?[0-9]+)?(?!\w)|->|(?:(?!_\{{|_\|)[\w'′’@])++(?:\*+(?:_\d+|(?=[_^])))?|\s+|.",
    re.DOTALL,
)
INDEXED = re.compile(r"([^\W_]+)(['*]*)_([^\W_]+)(['*]*)")
HEADS = re.compile(r"(?:P|p|Pr|ℙ|E|𝔼)(?:@\w+)?|I|do|max|min")
LONGEST_COMPARED = 5000  # characters; in a longer text an error points at the start


def _group(text: str, start: int) -> tuple[str, int]:
    """What is in the braces at `start`, or else the one character there, and where it ends."""
    start += len(text[start : start + 100]) - len(text[start : start + 100].lstrip())
    depth = 0
    for piece in LATEX.finditer(text, start):
        depth += (piece[0] == "{") - (piece[0] == "}")
        if piece.start() == start and depth <= 0:
            return (piece[0], piece.end()) if piece[0][0] in '\\"' else (piece[0][0], start + 1)
        if depth > DEEPEST_BRACKETS:
            raise InputError(f"braces are nested more than {DEEPEST_BRACKETS} deep", "Use fewer levels of nesting.")
        if not depth:
            return text[start + 1 : piece.start()], piece.end()
    raise InputError("a brace is not closed, or a script is missing", 'Add "}".')


def _name(text: str, font: str) -> str:
    """What a font command holds. A 1 in a font of its own is an indicator, and a colon is that of a named effect."""
    word = re.sub(r"\\([_&%#${}])", r"\1", text).strip()
    if word == "1" and font != "text":
        return "I"
    return word if NAME.fullmatch(word) or is_number(word) or word.startswith(":") else quoted(word)


def _without_layout(text: str) -> str:
    """Rows of an alignment without its environment, their ends, their reasons, and a sign that links to a row above."""
    bare = LAYOUT.sub(lambda found: found[0] if found[0][0] in '"#' else " ", text)
    return re.sub(r"^[\s&]*=", "", bare)


def _without_commands(text: str) -> str:
    """LaTeX as the text that it sets, with braces left only round scripts."""
    written, at = [], 0
    while piece := LATEX.match(text, at):
        word, at = piece[0], piece.end()
        command = word[1:] if word[0] == "\\" else ""
        if word == "{" or (word in "_^" and not text.startswith("||", at) and not text.endswith("||", 0, at - 1)):
            inner, at = _group(text, at - (word == "{"))
            written.append(_without_commands(inner) if word == "{" else f"{word}{{{_without_commands(inner)}}}")
        elif command in ("frac", "dfrac", "tfrac"):
            top, at = _group(text, at)
            bottom, at = _group(text, at)
            written.append(f" (({_without_commands(top)}) / ({_without_commands(bottom)}))")
        elif FONTS.fullmatch(command):
            inner, at = _group(text, at)
            written.append(_name(inner, command))
        elif command and command not in SIGNS and not SILENT.fullmatch(command):
            fix = "Write it without, as in sum[z](P(y_x | z) * P(z))."
            raise InputError(f"the LaTeX command {word} has no meaning here", fix)
        else:
            written.append(SIGNS.get(command, "") if command else " " if word in "$&" else word)
    return "".join(written)


class _Respeller:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary

    def _indexed(self, base: str, marks: str, index: str) -> str | None:
        """`A_0` or `a'_0` as the variable A0 or its value, or `x_1` as a value. None if the index is a setting."""
        for word in (f"{base}_{index}", base + index):
            if self.vocabulary.names_a_variable(word) and (index.isdigit() or word != base + index):
                return word + marks
        return f"{base}_{index}{marks}" if index.isdigit() else None

    def _scripted(self, word: str, text: str, at: int) -> tuple[str, int]:
        """The name with the scripts that follow it: an index, marks, settings or a power."""
        settings, indexes, power = [], [], ""
        if found := INDEXED.fullmatch(word):
            word = self._indexed(found[1], found[2] + found[4], found[3]) or word
        while text.startswith(("_{", "^", "'"), at):
            sign = text[at]
            script, at = ("'", at + 1) if sign == "'" else _group(text, at + 1)
            index, bracket, rest = script.strip().partition("[")
            if script and not script.strip("'* "):
                word += script.replace(" ", "")
            elif sign == "^" and is_number(script):
                power = f"**{script}"
            elif sign == "_" and index.isalnum() and self._indexed(word.rstrip("'*"), "", index):
                indexes.append(index)
                settings += [rest.removesuffix("]")] if bracket else []
            else:
                settings.append(script)
        for index in indexes:
            base = word.rstrip("'*")
            word = self._indexed(base, word[len(base) :], index) or word
        return word + (f"_{{{self.respelled(', '.join(settings), True)}}}" if settings else "") + power, at

    def respelled(self, text: str, in_arguments: bool = False) -> str:
        """A sum reaches to the end of its product. Outside a term, square brackets only group."""
        written, at, last, spaced = [], 0, "(", False
        opened = ["" if in_arguments else "()"]  # "" for arguments, "()" for a group, "Σ" for a sum

        def close_sums() -> None:
            while opened[-1] == "Σ":
                opened.pop()
                written.append(")")

        while piece := PIECE.match(text, at):
            word, at = piece[0], piece.end()
            if word.isspace() or word[0] == "#":
                written.append(" ")
                spaced = True
                continue
            follows_name = last[0].isalpha() or last[0] == '"'
            if word in ("Σ_", "∑_", "sum_"):
                whole = re.compile(r"\w+'*").match(text, at)
                names, at = (whole[0], whole.end()) if whole else _group(text, at)
                written.append(f" sum[{self.respelled(names, True)}]")
                word = "("
                opened.append("Σ")
            elif word in "([":
                is_call = follows_name and (not spaced or HEADS.fullmatch(last) or effect_named(last))
                opened.append("" if is_call or not opened[-1] else "()")
                written.append(" * " if opened[-1] and follows_name else "")
                word = "(" if opened[-1] else word
            elif word in ")]":
                close_sums()
                word = ")" if opened[1:] and opened.pop() else word
            elif word in "+-−," and last[-1] not in "(*/^·":
                close_sums()
            elif word == "^" and text.startswith("{", at):
                exponent, at = _group(text, at)
                word = f"**({exponent})" if opened[-1] else f"**{exponent}"
            elif word[0].isalpha() or word[0] == '"':
                word, at = self._scripted(word, text, at)
                if word in ("Max", "Min") and not self.vocabulary.knows(word):  # as sympy prints them
                    word = word.lower()
            written.append(word)
            last, spaced = word, False
        close_sums()
        return "".join(written)


def read_printed(text: str, vocabulary: Vocabulary, read: Callable[[str], Result], refusal: InputError) -> Result:
    """What `read` makes of the respelled text, which it met with this `refusal` as it stood."""
    plain = text
    try:
        plain = _without_layout(text)
        plain = _without_commands(plain) if re.search(r"[\\$]|(?<![_^])\{", re.sub(STRING, "", text)) else plain
        plain = _Respeller(vocabulary).respelled(re.sub(r"⊥\s*⊥", "⊥", plain))
        return read(plain)
    except InputError as error:
        if not SURELY_PRINTED.search(re.sub(STRING, "", text)):
            raise refusal from None
        if error.cause.startswith("the graph has no variable"):
            fix = f"{error.fix} For a symbol from --symbol, write its variable's name."
            error = InputError(error.cause, fix, offset=error.offset)
        offset, error.offset = error.offset or 0, 0
        if len(text) <= LONGEST_COMPARED:
            blocks = SequenceMatcher(None, plain, text, autojunk=False).get_matching_blocks()
            start, original, _ = next((block for block in blocks if offset < block.a + block.size), blocks[-1])
            error.offset = original + max(0, offset - start)
        raise error from None
