"""Substitution and renaming keep a formula's meaning."""

from ctfcalc.terms.formula import Known, Part, Value, free_values
from ctfcalc.terms.known import Function, Kind
from ctfcalc.terms.substitution import rename_sums, substitute, without_clashes
from tests.support.equations import formula, read

Z, PRIMED = ("Z", "z"), ("Z", "z'")
RULE = Function(Kind.RULE, "g")


def test_substitute():
    for before, value, after in [
        ("z * P(y_z | z, x) / 2", "3", "3 * P(Y[Z=3]=y | Z=3, x) / 2"),
        (Value("Z", "z"), "z'", Value("Z", "z'")),
        (Value("Z", "z'"), "1", Value("Z", "z'")),
        (Part("Q1", (("X", "z"), Z)), "1", Part("Q1", (("X", "z"), ("Z", "1")))),
        (Known(RULE, (("X", "z"), Z)), "1", Known(RULE, (("X", "z"), ("Z", "1")))),
        ("max(P(z), 0) * P(z)^2", "1", "max(P(Z=1), 0) * P(Z=1)^2"),
        ("P(z) * sum[z](P(z))", "1", "P(Z=1) * sum[z](P(z))"),
        ("sum[x](P(x, z))", "1", "sum[x](P(x, Z=1))"),
        ("sum[z'](P(z | z'))", "z'", "sum[z''](P(z' | z''))"),
        ("sum[z'](P(z | z', z''))", "z'", "sum[z_3](P(z' | Z=z_3, z''))"),
        ("sum[z', z''](P(z | z', z''_x))", "z'", "sum[z'', z_3](P(z' | Z=z_3, z''_x))"),
    ]:
        assert substitute(formula(before), {Z: value}) == formula(after), before


def test_the_arguments_of_parts_and_functions_are_free():
    assert free_values(Part("Q1", (Z,))) == free_values(Known(RULE, (Z,))) == {Z}


def test_a_renamed_sum_avoids_every_other_name():
    renamed = substitute(read("2 * sum[x](sum[z'](P(z | z', x)))"), {Z: "z'"}, [("Z", "z''")])
    assert renamed == read("2 * sum[x](sum[z_3](P(z' | Z=z_3, x)))")
    renamed = substitute(read("sum[z, z'](P(Z=a, Z=b, z_x | z'))"), {("Z", "a"): "z", ("Z", "b"): "z'"})
    assert renamed == read("sum[z'', z_3](P(z, z', z''_x | Z=z_3))")
    renamed = substitute(read("sum[z](P(Z=a, Z=b | z))"), {("Z", "a"): "z", ("Z", "b"): "z'"})
    assert renamed == read("sum[z''](P(z, z' | z''))")


def test_rename_sums():
    for before, after, shadowed in [
        ("P(z) * sum[z](P(z))", "P(z) * sum[z'](P(z'))", "P(z) * sum[z](P(z))"),
        ("sum[z'](P(z') * sum[z](P(z | z')))", *["sum[z](P(z) * sum[z'](P(z' | z)))"] * 2),
        ("sum[z'](P(z') * sum[z'](P(z')))", "sum[z](P(z) * sum[z'](P(z')))", "sum[z](P(z) * sum[z](P(z)))"),
        ("sum[z', z''](P(z' | z''))", *["sum[z, z'](P(z | z'))"] * 2),
        ("sum[z''](P(z | z''))", *["sum[z'](P(z | z'))"] * 2),
        ("sum[z'](P(z')) + sum[z''](P(z''))", *["sum[z](P(z)) + sum[z](P(z))"] * 2),
    ]:
        assert rename_sums(read(before)) == read(after), before
        assert rename_sums(read(before), shadowing=True) == read(shadowed), before
    for shadowing in (False, True):
        assert rename_sums(read("sum[z](P(z))"), [Z], shadowing) == read("sum[z'](P(z'))")


def test_sums_are_renamed_only_if_they_clash():
    total = read("sum[z'](P(z'))")
    assert without_clashes(total, [("X", "x")]) == total
    assert without_clashes(total, [Z, PRIMED]) == read("sum[z''](P(z''))")
