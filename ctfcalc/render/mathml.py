"""Boxes as MathML Core, which browsers set with no script and no download."""

from ctfcalc.render.boxes import SIGNS, Box, Fenced, FractionBox, Name, RowBox, Scripted, Sign, SumSign
from ctfcalc.render.pictures.svg import markup_text
from ctfcalc.terms.names import is_number

SPELLED = {"-": "−", "negative": "−", "|": "∣", "sum": "∑", "'": "′", "*": "∗"}
SPELLED |= {"o->": "∘→", "<-o": "←∘", "o-o": "∘−∘"}


def _operator(text: str, before: float = 0, after: float = 0) -> str:
    """An operator. Its spaces are given, in ems, so that they do not depend on where a line was broken."""
    return f'<mo lspace="{before}em" rspace="{after}em" stretchy="false">{text}</mo>'


def _sign(key: str, tight: bool) -> str:
    text = SPELLED.get(key, SIGNS[key].strip())
    if not text:
        return '<mspace width="0.17em"></mspace>' if key == "times" else ""
    if key.startswith("tall"):
        return f'<mrow><mo stretchy="true" symmetric="true" minsize="1.8em">{text}</mo></mrow>'
    before, after = (0.25 * (end == " " and not tight) for end in (SIGNS[key][0], SIGNS[key][-1]))
    if key == "_||_":  # few fonts have the double sign
        return f'{_operator(text, before)}<mrow style="margin-left:-0.55em">{_operator(text, 0, after)}</mrow>'
    return _operator(text, before, after if before else after * 0.8)


def _scripted(box: Scripted, tight: bool) -> str:
    primes = _sign("'", True) * box.marks.count("'")  # the glyph is raised already
    if primes and box.below:
        primes = f'<mpadded width="0">{primes}</mpadded>'
    base = f"<mrow>{spell(box.base, tight)}{primes}</mrow>"
    stars = RowBox((Sign("*"),) * box.marks.count("*")) if "*" in box.marks else None
    scripts = {"sub": box.below, "sup": box.above or stars}
    if not (tag := "".join(name for name, script in scripts.items() if script)):
        return base
    if isinstance(box.base, Name):  # as in TeX, a letter's tail does not push its subscript down
        base = f'<mpadded depth="0">{base}</mpadded>'
    return f"<m{tag}>{base}{''.join(_group(script, True) for script in scripts.values() if script)}</m{tag}>"


def _group(box: Box, tight: bool) -> str:
    return f"<mrow>{spell(box, tight)}</mrow>"


def spell(box: Box, tight: bool = False) -> str:
    """The box as MathML. Scripts are `tight`: their signs have no spaces."""
    match box:
        case Name(text):
            return f"<mn>{text.replace('-', '−')}</mn>" if is_number(text) else f"<mi>{markup_text(text)}</mi>"
        case Sign(key):
            return _sign(key, tight)
        case RowBox(items):
            return "".join([spell(item, tight) for item in items])
        case Fenced(inner, brackets, True):
            return f"<mrow><mo>{brackets[0]}</mo>{_group(inner, tight)}<mo>{brackets[1]}</mo></mrow>"
        case Fenced(inner, brackets):
            return _operator(brackets[0]) + spell(inner, tight) + _operator(brackets[1])
        case Scripted():
            return _scripted(box, tight)
        case SumSign(names):
            return f"<munder>{_operator('∑', 0, 0.1)}{_group(names, True)}</munder>"
        case FractionBox(numerator, denominator):
            return f"<mfrac>{_group(numerator, tight)}{_group(denominator, tight)}</mfrac>"
    return f"<mtext>{markup_text(box.text).replace(' ', '&#160;')}</mtext>"
