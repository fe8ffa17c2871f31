"""Formulas have one key only if they differ in order and in summed names alone."""

from ctfcalc.terms.formula import ONE, Part, Sum, Value
from ctfcalc.terms.keys import key
from tests.support.equations import judge


def test_keys():
    table = """
    P(x) * (P(y) + 2) = (2 + P(y)) * P(x)
    P(x) * P(y) != P(x) + P(y)
    P(x) / P(y) != P(y) / P(x)
    P(x)^2 != P(x)^3
    P(x)^2 != P(y)^2
    2 != 3
    P(y | x) != P(y | x')
    P(y | x) != P(y' | x)
    P(y_x) != P(y_{x'})
    P(X=1) != P(Y=1)
    sum[z](z * P(y_z | z)^2) = sum[z'](z' * P(y_{z'} | z')^2)
    sum[z](P(z, y)) != sum[z](P(z, y'))
    sum[z](P(z | y)) != sum[z](P(z | y'))
    sum[z](P(z, y_z)) != sum[z](P(z, y_{z'}))
    sum[z](z * P(z | z')) != sum[z](z' * P(z | z'))
    sum[z](P(z | Z=0)) != sum[z](P(Z=0 | z))
    sum[z, z'](P(z | z') * P(z)) = sum[z, z'](P(z' | z) * P(z'))
    sum[z, z'](P(z | z') * P(z)) != sum[z, z'](P(z | z') * P(z'))
    sum[z, z'](P(z) * sum[x](P(x | z'))^2) = sum[z, z'](P(z') * sum[x'](P(x' | z))^2)
    sum[z](sum[z'](P(z | z') * P(z))) != sum[z](sum[z'](P(z | z') * P(z')))
    sum[z](sum[z'](P(z | z'))^2) != sum[z](sum[z'](P(z' | z))^2)
    sum[z](2 * sum[z'](P(z | z'))) != sum[z](2 * sum[z'](P(z' | z)))
    sum[z, z'](P(z | z') * P(z))^2 != sum[z, z'](P(z | z') * P(z'))^2
    2 * sum[z, z'](P(z | z') * P(z)) != 2 * sum[z, z'](P(z | z') * P(z'))
    sum[x](sum[z, z'](P(z | z', x) * P(z))) != sum[x](sum[z, z'](P(z | z', x) * P(z')))
    sum[z](sum[x, z'](P(z | z', x))) != sum[z](sum[x, z'](P(z' | z, x)))
    sum[x, z](sum[z'](P(z | z', x))) != sum[x, z](sum[z'](P(z' | z, x)))
    sum[z](sum[x](sum[z'](P(z | z', x)))) != sum[z](sum[x](sum[z'](P(z' | z, x))))
    """
    judge(lambda one, other, _: key(one) == key(other), table, None)


def test_keys_of_what_no_text_spells():
    x, other, z = ("X", "x"), ("X", "x'"), ("Z", "x")
    assert key(Sum((x,), Part("Q1", (x,)))) == key(Sum((other,), Part("Q1", (other,))))
    different = [
        *(Part(name, (pair,)) for name in ("Q1", "Q2") for pair in (x, other, z)),
        *(Value(*pair) for pair in (x, other, z)),
        *(Sum(names, ONE) for names in ((x,), (z,), (x, other))),
        *(Sum((x,), Part("Q1", (pair,))) for pair in (x, other)),
    ]
    assert len(set(map(key, different))) == len(different)
