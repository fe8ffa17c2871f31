"""The budget for normal forms, whose size the number of pairs of parts does not bound."""

from ctfcalc.terms.formula import Formula, events_in

WORK, WORK_PER_EVENT = 9_000, 150  # in events of the forms that are made or compared
LONG, DEAREST = 16, 8  # each event costs 1 more for every LONG in its form, since algebra grows faster than its input


class Work:
    """What one attempt at joining the lines may still spend, however many pairs of parts it tries."""

    def __init__(self, *lines: Formula) -> None:
        self.left = WORK + WORK_PER_EVENT * sum(len(events_in(line)) for line in lines)

    def covers(self, *formulas: Formula) -> bool:
        """Pay for a pass over the formulas, and say whether there was enough left."""
        sizes = (len(events_in(formula)) for formula in formulas)
        self.left -= sum(size * min(1 + size // LONG, DEAREST) for size in sizes)
        return self.left >= 0
