"""The three rules, unnesting and naming, on equations that they accept and on neighbours that they must refuse."""

from ctfcalc.calculus.kernel import rules
from ctfcalc.terms.formula import Part
from tests.support.equations import about, judge, read


def test_consistency():
    table = """
    P(y_x, x) = P(y, x)
    P(y | x) = P(y_x | x)
    P(z | y_x, x) = P(z | y, x)
    E(Y_x | x) = E(Y | x)
    E(Y | x) = E(Y_x | x)
    E(Y_x | x') != E(Y | x')
    E(Y | x') != E(Y_x | x')
    E(Y | z_x) != E(Y | z)
    E(Y | x) != E(Z | x)
    E(Y | x) != P(y | x)
    P(y_x, x') != P(y, x')
    P(x | z_x) != P(x | z)
    P(y, x) != P(y, x, y_z)
    P(y, x, y_z) != P(y, x)
    P(y | x) != P(y, x | x)
    P(y) != 1
    1 != P(y)
    """
    judge(rules.consistency, table, about())


def test_independence():
    table = """
    P(y | x, z) = P(y | x)
    P(y | x) = P(y | x, z)
    P(y_x) = P(y_x | x)
    P(y | w, w') = P(y)
    P(y) != P(y | w, w')
    P(y | z) != P(y)
    P(y) != P(y | z)
    P(y | x) != P(y | x')
    P(y | x, z) != P(y | z)
    P(y | w) != P(y')
    P(y) != 1
    1 != P(y)
    """
    judge(rules.independence, table, about(graph="Z -> X -> Y"))


def test_exclusion():
    table = """
    P(y_{x,z} | w_z) = P(y_x | w)
    E(Y_w | x) = E(Y | x)
    P(y_{x,z}) != P(y_z)
    P(w | y_x) != P(w | y)
    P(y_w) != P(y')
    P(X[X=1]=1) != P(Z[Z=1]=1)
    P(y) != 1
    1 != P(y)
    """
    judge(rules.exclusion, table, about(graph="Z -> X -> Y"))


def test_unnesting():
    table = """
    P(Y[X=1, M=M[X=0]]=y | w) = sum[m](P(Y[X=1, M=m]=y, M[X=0]=m | w))
    sum[m, x](P(y_m, m_x, X[Z=1]=x)) = P(Y[M=M[X=X[Z=1]]]=y)
    E(Y[M=M[X=0]]) = sum[m](E(Y_m | M[X=0]=m) * P(M[X=0]=m))
    P(Y[M=M[X=0]]=y) != sum[m](P(y_m | M[X=0]=m) * P(M[X=0]=m))
    E(Y[M=M[X=0]]) != sum[m](E(Y_m) * P(M[X=0]=m))
    P(Y[M=M[X=0]]=y) != sum[m](P(y_m, M[X=1]=m))
    P(Y[M=M[X=0]]=y) != sum[m](P(y_m, M[X=0]=m | w))
    P(Y[M=M[X=0]]=y | z_m) != sum[m](P(y_m, M[X=0]=m | z_m))
    P(y) != sum[m, x](P(y, m_x, x_m))
    P(y) != sum[m](P(y, M[M=m]=m))
    P(y) != P(y)
    1 != sum[m](P(m))
    """
    judge(rules.unnesting, table, about())


def test_naming():
    def names(before, *arguments):
        return rules.naming(read(before), Part("Q1", arguments), about("P(y)"))

    assert names("P(y_x | z, W=1)", ("Z", "z"), ("X", "x"))
    assert not names("P(y_x | z, W=1)", ("X", "x"))
    assert not names("P(y_x)", ("X", "x"), ("Y", "y"))
    assert not names("P(y, Y=1)") and not names("E(Y)") and not names("2 * P(y)")
    assert not rules.naming(read("P(y)"), read("P(y)"), about("P(y)"))
