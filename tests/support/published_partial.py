"""Published problems with partial data.

THK: Tikka, Hyttinen & Karvanen (2021), Causal effect identification from multiple incomplete data sources, as the
replication script, vignette and tests of the R package dosearch give them. TTK: Tabell, Tikka & Karvanen (2025),
Clustering and pruning in causal data fusion, as its scripts give them. `formula` is the published one, if there is one.
"""

from typing import NamedTuple


class Case(NamedTuple):
    name: str
    query: str
    graph: str
    available: str
    formula: str = ""


STAFF = "E -> X -> Y; E -> Y; A -> B -> Y; A -> X -> B"
PRUNING = (
    "X1 -> W1 -> Y; X2 -> W1; W2 -> X1; W2 -> W1; W2 -> Y; X1 <-> Y; X1 <-> W1; X1 <-> X2; Z2 -> Z3 -> Z4; "
    "Z2 -> Z1 -> X1 -> Z4; Z3 -> X1; Z1 -> X2; W1 -> Z5 -> Z4; Z7 -> Z6 -> W2"
)
PRUNING_DATA = ["P(W1, Z1, Z2, Z5 | do(X1, X2), W2)", "P(Y, Z3, Z4, Z5 | do(W1), W2)", "P(W2, Z6, Z7)"]
TOBACCO = (
    "W -> H -> A -> I; W -> R -> C -> D -> I; O -> R; O -> C -> S -> B -> I; O -> S -> G -> I; O -> J -> I; "
    "D -> N -> I; D -> B; D -> G; C -> J; E -> A; E -> C; M -> C; M -> B; M -> N; M -> G; F -> R; F -> E; F -> M; "
    "Q -> M; Q -> E; Q -> F"
)
TOBACCO_DATA = "P(R, C, O, E, M), P(G, D, C, S | do(O))"
TWO_MEDIATORS = "W -> X -> Z1 -> Z2 -> Y; W -> Y"
ONE_MEDIATOR = "W -> X -> Z -> Y; W -> Y"
ARTERIES = "B -> L -> H; L -> S -> H; L -> Y; B -> S; B -> M -> Y; S -> M; H -> M"
ARTERIES_OPENED = "B -> L -> H; L -> S -> H; L -> Y; B -> S; B -> M1 -> M2 -> Y; S -> M1; H -> M1"

IDENTIFIED = [
    Case("THK human resources", "P(y | do(x))", STAFF, "P(Y, B, E, X), P(A, B, X)"),
    Case(
        "THK first experiments",
        "P(y1, y2 | do(x1, x2))",
        "X1 -> W -> Y1 -> Y2; X2 -> Z -> Y1; Y1 <-> X1; Y1 <-> Y2; Y2 <-> Z; Y1 <-> W; Y2 <-> W",
        "obs, P(Y1, Y2 | do(X1), Z, W, X2), P(Y2 | do(X1), Y1, Z, W, X2), P(W | do(X1, X2)), P(Z | do(X2))",
        "sum[z, w](P(z | do(x2)) * P(w | do(x1, x2)) * P(y1, y2 | do(x1), z, w, x2))",
    ),
    Case(
        "THK second experiments",
        "P(y1, y2 | do(x1, x2))",
        "X1 -> X2 -> W -> Y2 -> Y1; W -> Y1; X1 -> Y2; Z -> Y2; X1 <-> Y1; X1 <-> Y2; Y1 <-> Z; X2 <-> Z",
        "obs, P(Y1, Y2 | do(Z), W, X1, X2), P(Y1 | do(X1), Y2, W, Z, X2), P(Y2 | do(Z), X1, W, X2), "
        "P(X2, W | do(X1)), P(X2 | do(X1, W)), P(Y2 | do(X1), Z, W, X2)",
    ),
    Case(
        "THK every rule",
        "P(y, x1 | do(x2), w)",
        "X1 -> Z1 -> Y; X1 -> Z2 -> Y; X2 -> Z1 -> W; X2 -> Z2 -> W; X1 -> W; X2 -> W",
        "P(W | do(X2), Y, X1), P(Y | do(X2), Z1, Z2, X1), P(X1 | do(X2), W), P(Z2, X2 | do(X1)), P(Z1 | do(X1, Y), X2)",
    ),
    Case(
        "THK selection and transport",
        "P(y | do(x))",
        "X -> Z -> Y; X -> S; T -> Z; X <-> Y",
        "P(X, Z, Y | S), P(Y, Z | do(X), T)",
        "sum[z](P(y | do(x), z, t) * P(z | x, s))",
    ),
    Case(
        "THK two selections",
        "P(y | do(x))",
        "W1 -> W2 -> X -> Y; Z -> W2; Z -> Y; Z -> S2; W1 -> X; W1 -> S1",
        "P(X, Y, Z, W1, W2 | S1, S2), P(Z | S1)",
        "sum[z](P(z | s1) * P(y | x, z, w1, w2, s1, s2))",
    ),
    Case("TTK pruning", "P(y | do(x1, x2))", PRUNING, ", ".join(PRUNING_DATA)),
    Case(
        "TTK tobacco prices",
        "P(s | do(r))",
        TOBACCO,
        TOBACCO_DATA,
        "sum[c, e, m, o](P(s | do(o), c) * P(e, m, o) * P(c | r, e, m, o))",
    ),
    Case(
        "TTK cigarettes",
        "P(g | do(c))",
        TOBACCO,
        TOBACCO_DATA,
        "sum[s, d, o](P(o) * P(s, d | do(o), c) * sum[c'](P(c' | do(o)) * P(g | do(o), c', s, d)))",
    ),
    Case("TTK condition (a)", "P(y | do(x))", TWO_MEDIATORS, "P(X, Z1, Z2), P(Y, Z1, Z2)"),
    Case("TTK condition (b)", "P(y | do(x))", TWO_MEDIATORS, "P(X, Z1, Z2), P(Y | Z1, Z2)"),
    Case("TTK arteries", "P(y | do(l))", ARTERIES, "P(L, Y | B), P(B)"),
    Case("TTK arteries, opened", "P(y | do(h))", ARTERIES_OPENED, "P(B, M1, M2, S, Y), P(B, H, M1, M2, S)"),
]

NOT_DERIVABLE = [  # do-search ends without a formula, though the full distributions would give one
    Case("THK human resources, joint", "P(y, b, e, x, a)", STAFF, "P(Y, B, E, X), P(A, B, X)"),
    Case("TTK pruning, no covariate", "P(y | do(x1, x2))", PRUNING, ", ".join(PRUNING_DATA[:2])),
    Case("TTK pre-term birth", "P(b | do(r))", TOBACCO, "P(C, O), P(G, D, C, S, B | do(O))"),
    Case("TTK condition (a), clustered", "P(y | do(x))", ONE_MEDIATOR, "P(X, Z), P(Y, Z)"),
    Case("TTK condition (b), clustered", "P(y | do(x))", ONE_MEDIATOR, "P(X, Z), P(Y | Z)"),
    Case("TTK arteries, one source", "P(y | do(l))", ARTERIES, "P(L, Y, M)"),
    Case("TTK arteries, clustered", "P(y | do(h))", ARTERIES, "P(B, M, S, Y), P(B, H, M, S)"),
]
