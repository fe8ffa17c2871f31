"""The error that bad input raises."""

from collections.abc import Iterable

CONTEXT = 60  # characters shown on each side of the caret


class InputError(ValueError):
    """A fault in the user's input: its cause, its place in `text` if there is one, and a likely fix."""

    def __init__(self, cause: str, fix: str = "", text: str = "", offset: int | None = None, source: str = "") -> None:
        super().__init__(cause)
        self.cause, self.fix, self.text, self.offset, self.source = cause, fix, text, offset, source

    def __str__(self) -> str:
        place = [self.source] if self.source else []
        excerpt = []
        if self.offset is not None:
            before = self.text[: self.offset].rpartition("\n")[2]
            after = self.text[self.offset :].partition("\n")[0]
            line = self.text.count("\n", 0, self.offset) + 1
            place.append(f"line {line}, column {len(before) + 1}")
            before = before if len(before) <= CONTEXT else "..." + before[-CONTEXT:]
            after = after if len(after) <= CONTEXT else after[:CONTEXT] + "..."
            shown = "".join(c if c.isprintable() else " " for c in before + after)
            excerpt = [f"  {shown}".rstrip(), "  " + " " * len(before) + "^"]
        heading = f"{', '.join(place)}: {self.cause}" if place else self.cause
        return "\n".join([heading, *excerpt, *filter(None, [self.fix])])


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A fix that names the choice nearest to `word`, or else lists the first few."""
    import difflib

    folded = {choice.casefold(): choice for choice in choices}
    if nearest := difflib.get_close_matches(word.casefold(), folded, n=1):
        return f"Did you mean {folded[nearest[0]]}?"
    listed = list(folded.values())
    return f"Choose from {', '.join(listed[:12])}{', ...' if len(listed) > 12 else '.'}" if listed else ""
