"""Each law of probability, on equations that it accepts and on their nearest neighbours that it must refuse."""

from ctfcalc.calculus.kernel import laws
from ctfcalc.terms.formula import Value
from tests.support.equations import about, judge, read


def test_marginalisation():
    table = """
    P(y | w) = sum[z](P(y, z | w))
    sum[z, x](P(y, z, x)) = P(y)
    sum[z](P(z | w)) = 1
    1 != sum[z](P(z | w))
    P(y) != sum[z](P(y, z | w))
    P(y) != P(y)
    P(y) != sum[z](P(y | z) * P(z))
    sum[z](P(y, z, Z[X=x]=z)) != P(y)
    sum[z, x](P(y, z, Z[X=0]=z, W[X=x]=w)) != P(y, W[X=x]=w)
    sum[z](P(y_z, z)) != P(y_z)
    sum[z](P(y, Z[Z=z]=z)) != P(y)
    sum[z](P(y, z | w_z)) != P(y | w_z)
    sum[z](P(y, z | z)) != P(y | z)
    sum[z](P(y | z)) != P(y | z)
    """
    judge(laws.marginalisation, table, about())


def test_only_a_policy_sums_to_one_and_only_over_its_choice():
    table = """
    sum[x](pi(x | z)) = 1
    sum[x](I(value(X=x)=g(z))) = 1
    sum[x](pi(x | z)) != 0
    sum[z](pi(x | z)) != 1
    sum[x'](pi(x | x')) != 1
    sum[x](pi(x | x)) != 1
    sum[x, z](pi(x | z)) != 1
    sum[x](I(value(X=x) > 0)) != 1
    """
    judge(laws.marginalisation, table, about())


def test_conditioning():
    table = """
    P(y | w) = sum[z](P(y | z, w) * P(z | w))
    sum[z](P(z | x) * P(x) * P(y | z, x)) = P(x, y)
    E(Y) = sum[z](E(Y | z) * P(z))
    E(Y) != sum[z](E(Y | z, x) * P(z, x))
    P(y) != sum[z](P(y, z))
    P(y) != sum[z](P(y | z) * P(z | w))
    P(y | w) != sum[z](P(y | z) * P(z | w))
    P(y) != sum[z](2 * P(y | z) * P(z))
    P(y) != sum[z](P(y | z) * P(z)^2)
    P(y) != sum[z](P(y | z) * P(z) * P(z))
    P(y_z) != sum[z](P(y_z | z) * P(z))
    """
    judge(laws.conditioning, table, about())
    assert laws.marginal(read("sum[z](E(Y | z, x) * P(z, x))")) is None


def test_chain_rule():
    table = """
    P(x, y | w) = P(y | x, w) * P(x | w)
    P(z) * P(y | x, z) * P(x | z) = P(x, y, z)
    P(x, y) != P(y) * P(x)
    P(y) * P(x) != P(x, y)
    P(x, y) != P(y | x, w) * P(x)
    P(x, y) != P(y | x) + P(x)
    P(x, y) != P(y | x) / P(x)
    P(y) != 1
    E(Y) != E(Y) * E(Y)
    E(Y | x) != E(Y | x) * E(Y | x)
    """
    judge(laws.chain_rule, table, about())


def test_conditional():
    table = """
    P(y | x, w) = P(x, y | w) / P(x | w)
    P(x, y | w) / P(x | w) = P(y | x, w)
    P(x, y | w) / P(y | x, w) = P(x | w)
    P(x | w) = P(x, y | w) / P(y | x, w)
    P(x) != P(x, x') / P(x' | x)
    P(x | w) != P(x, y | w) / P(y | x)
    P(y | x) != P(x, y | w) / P(x | w)
    P(y | x, w) != P(x, y) / P(x | w)
    P(y | x) != P(y) / P(x)
    P(y) / P(x) != P(y | x)
    P(x, y) / (P(x) * P(z | x)) != P(y | x)
    P(x, y, z) / (P(x) * P(z | x)) != P(y | x, z)
    P(x, y) / P(x) != 1
    P(y | x) != P(x, y) * P(x)
    E(Y | x) != E(Y) / P(x)
    """
    judge(laws.conditional, table, about())


def test_expectation():
    table = """
    E(Y_x | w) = sum[y](y * P(y_x | w))
    sum[y](P(y) * y) = E(Y)
    E(Y | w) != sum[y](y * P(y))
    E(Y_x) != sum[y](y * P(y))
    E(Y) != sum[y](P(y))
    E(Y) != sum[y](y * y * P(y))
    E(X) != sum[y](y * P(y))
    E(Y | z_y) != sum[y](y * P(y | z_y))
    E(Y[Y=y]) != sum[y](y * P(Y[Y=y]=y))
    P(Y=1) != sum[y](y * P(y))
    """
    judge(laws.expectation, table, about())


def test_effectiveness():
    table = """
    P(y, X[X=x]=x | w) = P(y | w)
    P(y) = P(y | X[X=x]=x)
    P(X[X=1]=1 | w) = 1
    E(X[X=3] | w) = 3
    P(X[X=1]=1 | w) = P(X[X=1]=1)
    P(X[X=1]=1) != P(X[X=1]=1 | w)
    P(X[X=1]=0) != 1
    P(y | w) != P(y)
    P(y, X[X=x]=x | w) != P(y)
    P(X[Z=1]=1) != 1
    P(X[X=3]=3) != 3
    P(y | X[X=x]=x) != P(z)
    E(X[X=3]) != 1
    E(X[X=X[]]) != 1
    E(X[X=X[Z=1]]) != 1
    E(X) != 1
    1 != P(X[X=1]=1)
    1 != 1
    """
    judge(laws.effectiveness, table, about())
    assert laws.effectiveness(read("E(X[X=x])"), Value("X", "x"), about())


def test_repetition():
    table = """
    P(y, w | w) = P(y | w)
    P(y | w) = P(y, w | w)
    P(w | w, x) = 1
    E(Y | x, Y=3) = 3
    E(Y | Y[X=1]=3) != 3
    E(Y | X=3) != 3
    P(Y=3 | Y=3) != 3
    P(y, w | w) != P(y)
    P(w | w) != P(w | w, x)
    P(w | w') != 1
    1 != P(w | w)
    """
    judge(laws.repetition, table, about())
    assert laws.repetition(read("E(X | x)"), Value("X", "x"), about())


def test_contradiction():
    table = """
    P(x, x') = 0
    P(Y=0 | Y=1) = 0
    P(X[X=0]=1) = 0
    P(Y=0, Y=y, Y=1) = 0
    P(X[X=0]=0) != 0
    P(X[X=X[Z=0]]=1) != 0
    P(X[X=0]=0, X=1) != 0
    P(x, x'') != 0
    P(x, X=1) != 0
    P(Y=0, Y[X=0]=1) != 0
    P(Y=0, X=1) != 0
    E(Y | Y=1) != 0
    P(x, x') != 1
    0 != P(x, x')
    1 != 0
    """
    judge(laws.contradiction, table, about("P(x, x')"))


def test_merging():
    table = """
    sum[z](P(y | z) * P(z, Z=1)) = P(y | Z=1) * P(Z=1)
    sum[z](P(z | Z=1)) = P(Z=1 | Z=1)
    sum[z](P(Z=1 | z)) = P(Z=1 | Z=1)
    sum[z](z * P(Z[Z=3]=z)) = 3 * P(Z[Z=3]=3)
    sum[z](P(z, z')) = P(z')
    sum[z](P(z, Z=1, Z[X=0]=0)) = P(Z=1, Z[X=0]=0)
    sum[z](P(z, Z=1)) != P(Z=0, Z=1)
    sum[z](P(z, Z=1)) != P(z, Z=1)
    sum[z](P(z, Z[X=0]=1)) != P(Z=1, Z[X=0]=1)
    sum[z](P(y_z, Z=0, Z=1)) != P(Y[Z=1]=y, Z=0, Z=1)
    sum[z](P(y | z, Z=1)) != P(y | Z=1)
    sum[z](E(Z | z, Z=1)) != E(Z | Z=1)
    sum[z](1 + P(z, Z=1)) != 1 + P(Z=1)
    sum[w, z](P(w, W=1, z)) != P(W=1, z)
    P(Z=1) != P(Z=1)
    """
    judge(laws.merging, table, about())
    table = """
    sum[z](P(z, z') * sum[z'](P(z' | z))) = P(z') * sum[z''](P(z'' | z'))
    sum[z](P(z, z') * sum[z'](P(z' | z))) != P(z') * sum[z_3](P(Z=z_3 | z'))
    sum[z](P(z, z') * sum[z'](P(z' | z))) != P(z') * sum[z'](P(z' | z'))
    """
    judge(laws.merging, table, about())
    assert laws.merging(*map(read, table.split("\n")[2].split(" != ")), about("P(z'')"))


def test_algebra():
    table = """
    P(y) * P(x, x') / P(x, x') = P(y)
    P(y) != P(y) * P(x, x') / P(x, x')
    P(y) = P(y) * P(x) / P(x)
    P(y) != P(x)
    """
    judge(laws.algebra, table, about())
