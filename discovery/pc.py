"""The PC algorithm (Spirtes, Glymour & Scheines 2000), in its order-independent form (Colombo & Maathuis 2014)."""

from typing import Any

from ctfcalc.discovery.independence.given import Function
from ctfcalc.discovery.learning import learn
from ctfcalc.discovery.method import Method
from ctfcalc.discovery.orientation import RULES, orient_cpdag
from ctfcalc.discovery.result import LearnedGraph

PC = Method("PC", "cpdag", "PC assumes that no common cause is hidden.", orient_cpdag, RULES)


def pc(table: Any, test: str | Function | None = None, alpha: float = 0.01, **options: Any) -> LearnedGraph:
    """Learn the class of DAGs that fits a table: a path, a DataFrame, a dict of columns or an array.

    This is PC (Spirtes, Glymour & Scheines 2000), in the order-independent form of Colombo & Maathuis (2014).

    `test` is by default "fisherz" for numbers, "haldane" for categories and "mixed" for both. It may also be
    "nonlinear", "g2", "chi2", or a function `(x, y, given) -> p-value` on names.
    With a `Graph` in place of the table, d-separation in it answers the tests.

    The options are `colliders` ("sepset", "conservative" or "majority"), `knowledge` (a `Knowledge` or a Tetrad file),
    `depth` (the largest conditioning set), `effort` (a multiple of the usual budget of tests, which only hubs and
    dense graphs use up), `exclude` (columns to leave out), `bootstrap` (a number of resamples) with
    `seed`, `jobs` and `scheduler`, and those of `read_table`, such as `columns`, `counts`, `weights` and `missing`.

    >>> from ctfcalc import parse_graph
    >>> pc(parse_graph("A -> C; B -> C; C -> D; E -> F"))
    <LearnedGraph learned cpdag; A -> C; B -> C; C -> D; E -- F>
    """
    return learn(PC, table, test, alpha, **options)
