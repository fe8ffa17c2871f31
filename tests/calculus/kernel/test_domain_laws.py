"""The laws of declared domains and of monotonicity, on what they accept and on neighbours that they must refuse."""

from ctfcalc.calculus.kernel import domain_laws
from ctfcalc.terms.premises import Falling
from tests.support.equations import BINARY, HARM, about, judge, monotone

DOMAINS = {"X": ("0", "1"), "Y": ("0", "1"), "Z": ("0", "1", "2")}


def test_case_split():
    table = """
    P(w | m) = P(w, X=0 | m) + P(w, X=1 | m)
    P(w) = P(w, Z=0) + P(w, Z=1) + P(w, Z=2)
    P(w) != P(w, Z=0) + P(w, Z=1)
    P(w) != P(w, M=0) + P(w, M=1)
    P(X=0) != 1 - P(X=1)
    sum[x](E(Y | x)) = E(Y | X=0) + E(Y | X=1)
    sum[w, x](P(w | x)) = sum[w](P(w | X=0)) + sum[w](P(w | X=1))
    sum[w, x](P(w | x)) != P(w | X=0) + P(w | X=1)
    sum[z](P(z)) != P(Z=0) + P(Z=1)
    sum[w](P(w)) != 0
    """
    judge(domain_laws.case_split, table, about(domains=DOMAINS))
    table = """
    sum[x_3](sum[x](P(x | X=x_3))) = sum[x''](P(x'' | x)) + sum[x](P(x | x'))
    sum[x_3](sum[x](P(x | X=x_3))) != sum[x'](P(x' | x)) + sum[x](P(x | x'))
    """
    judge(domain_laws.case_split, table, about("P(x, x')", domains=DOMAINS))


def test_complement():
    table = """
    P(w, X=1 | m) = P(w | m) - P(w, X=0 | m)
    P(X=1 | m) = 1 - P(X=0 | m)
    P(X=1) + P(X=0) = 1
    E(W) + 2 * P(X=1) = E(W) + 2 - 2 * P(X=0)
    P(X=1, Y=1) = 1 - P(X=0) - P(Y=0) + P(X=0, Y=0)
    P(X=1) + P(X=1) = 2 - P(X=0) - P(X=0)
    1 != P(X=1 | m) + P(X=0 | m)
    P(X=1) != 1 - P(X=0 | m)
    P(X=1 | m) + P(X=0) != 1
    P(X=1) != 1 + P(X=0)
    P(X=1) != 2 - P(X=0)
    P(X=1) != P(X=0)
    P(w) != P(m)
    P(w) != 1
    P(w) != 0
    P(w, m) != P(w)
    P(X=1) != 1 - P(X[W=0]=0)
    P(X=1) != 1 - P(x)
    P(Z=1) != 1 - P(Z=0)
    P(X=1) != 1 - P(X=0) + P(w) * P(m)
    P(X=1) != 1 - P(X=0) + E(W) - E(W)
    P(X=1) != 1 - P(X=0) + 0 * P(w)
    P(X=1) != 1 - P(X=0) + 0 * 2
    """
    judge(domain_laws.complement, table, about(domains=DOMAINS))
    table = """
    P(x) = 1 - P(x')
    P(x) != 1 - P(X=0)
    P(z) != 1 - P(z')
    """
    judge(domain_laws.complement, table, about("P(x, z | x', z')", domains=DOMAINS))


def test_a_truth_table_that_is_too_large_proves_nothing(monkeypatch):
    for most, sign in ((2, "="), (1, "!=")):
        monkeypatch.setattr(domain_laws, "MOST_CASES", most)
        judge(domain_laws.complement, f"P(X=1) {sign} 1 - P(X=0)", about(domains=DOMAINS))


def test_monotonicity():
    table = f"""
    P({HARM}, w) = 0
    P(Y[X=1]=0 | Y[X=0]=1) = 0
    P({HARM}) != 1
    1 != 0
    P(Y[X=0]=0, Y[X=1]=1) != 0
    P(Y[X=0]=1, Y[X=1]=1) != 0
    P(Y[X=0]=1, Y[X=x]=0) != 0
    P(M[X=0]=1, M[X=1]=0) != 0
    P(Y[X=0]=1, M[X=1]=0) != 0
    P(Y[X=0]=1, Y[M=1]=0) != 0
    P(Y[X=0]=1, Y=0) != 0
    P(Y[X=0, Z=0]=1, Y[X=1, Z=1]=0) != 0
    """
    judge(domain_laws.monotonicity, table, monotone())


def test_an_effect_that_falls_rules_out_the_other_reversal():
    falling = monotone().assuming(monotonic=frozenset([Falling(("X", "Y"))]))
    helps = "P(Y[X=0]=0, Y[X=1]=1)"
    judge(domain_laws.monotonicity, f"{helps} = 0\nP({HARM}) != 0\nP(M[X=0]=0, M[X=1]=1) != 0", falling)
    judge(domain_laws.monotonicity, f"{helps} != 0\nP({HARM}) = 0", falling.assuming(domains={"X": ("1", "0")}))


def test_monotonicity_follows_the_declared_order():
    table = f"""
    P(Y[X=0]=0, Y[X=1]=1) = 0
    P({HARM}) != 0
    """
    for variable in "XY":
        judge(domain_laws.monotonicity, table, monotone().assuming(domains={variable: ("1", "0")}))


RELAY = "M[X=0]=0, M[X=1]=1, Y[M=0]=0, Y[M=1]=1"


def net_changes(rest="", given=""):
    first, second = (
        f"max(P(M[X=1]=1, Y[M={m}]=1{rest}{given}) - P(M[X=0]=1, Y[M={m}]=1{rest}{given}), 0)" for m in "10"
    )
    return f"{first} - {second}"


def relayed(graph="", domains=BINARY, monotonic=("XY",)):
    return about(graph=f"X -> M -> Y; {graph}", domains=domains, monotonic=monotonic)


def test_a_mediator_that_carries_a_monotonic_effect_goes_one_way():
    table = f"""
    P({RELAY}) = {net_changes()}
    P({RELAY}, w | z) = {net_changes(", w", " | z")}
    P({RELAY}, w) != {net_changes()}
    P({RELAY} | z) != {net_changes()}
    P({RELAY}) != 0
    2 * P({RELAY}) != {net_changes()}
    P(M[X=0]=0, M[X=1]=1, Y[M=0]=1, Y[M=1]=0) != {net_changes()}
    P(M[X=0]=0, M[X=1]=1, Y[M=1]=1) != {net_changes()}
    """
    judge(domain_laws.monotonicity, table, relayed())
    for refusing in (
        *map(relayed, ["X -> Y", "X -> W -> Y", "M <-> Y", "W -> M; W -> Y"]),
        *(relayed(domains=BINARY | {name: ("0", "1", "2")}) for name in "MY"),
        *(relayed(monotonic=pairs) for pairs in ([], ["XM"], ["MY"])),
        relayed().assuming(monotonic=frozenset([Falling(("X", "Y"))])),
    ):
        judge(domain_laws.monotonicity, f"P({RELAY}) != {net_changes()}", refusing)
    judge(domain_laws.monotonicity, f"P({RELAY}, w) = {net_changes(', w')}", relayed("W -> M; W -> Y"))
    collider = relayed("M <-> W; W <-> Y")
    judge(domain_laws.monotonicity, f"P({RELAY}, w) = {net_changes(', w')}", collider)
    judge(domain_laws.monotonicity, f"P({RELAY} | w) != {net_changes(given=' | w')}", collider)
    one_known = " | Y[M=1]=1"
    judge(domain_laws.monotonicity, f"P({RELAY}{one_known}) != {net_changes(given=one_known)}", relayed("M <-> Y"))
