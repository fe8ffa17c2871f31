"""Tables in which X and Y are independent given the columns Z..., unless `effect` is positive."""

import numpy as np

from ctfcalc.discovery.independence.choice import independence_test, with_codes
from ctfcalc.formats.tables.table import Column, Table

CATEGORY_KINDS = ("even", "skewed", "rare", "random", "two causes", "gaps", "counts", "weights", "selected")


def _drawn(chances, random):
    return (random.random((len(chances), 1)) * chances.sum(1, keepdims=True) > chances.cumsum(1)[:, :-1]).sum(1)


def categories(kind, values, rows, random, effect=0.0):
    """Columns of integer codes, and the options that read them. Y copies X in a share `effect` of the rows."""
    size = rows * (4 if kind == "selected" else 1)
    chances = 1 / np.arange(1, values + 1) ** (2 * (kind == "skewed"))
    z, other, x, y = random.choice(values, (4, size), p=chances / chances.sum())
    if kind == "random":
        x, y = (_drawn(random.dirichlet([0.5] * values, values)[z], random) for _ in "xy")
    elif kind == "rare":  # about one table in ten has a row in which neither is 0
        x, y = (np.where(random.random(size) < (0.1 / size) ** 0.5, np.maximum(each, 1), 0) for each in (x, y))
        z = z % 2
    else:
        x, y = (np.where(random.random(size) < 0.3, z, each) for each in (x, y))
    columns, options = {"Z": z}, {}
    if kind == "two causes":
        columns["Z2"] = other
        x, y = (np.where(random.random(size) < 0.3, other, each) for each in (x, y))
    columns = {"X": x, "Y": np.where(random.random(size) < effect, x, y), **columns}
    if kind == "gaps":
        columns = {name: np.where(random.random(size) < 0.1, np.nan, each) for name, each in columns.items()}
    elif kind == "counts":
        cells, counts = np.unique(np.ravel_multi_index(list(columns.values()), [values] * 3), return_counts=True)
        columns = dict(zip("XYZn", [*np.unravel_index(cells, [values] * 3), counts], strict=True))
        options = {"counts": "n"}
    elif kind == "weights":
        columns["w"], options = random.lognormal(0, 0.7, size) * (1 + 2 * (x % 2)), {"weights": "w"}
    elif kind == "selected":  # the sample is dependent, and its weights undo that
        columns["w"], options = np.where((x + columns["Y"]) % 2, 4.0, 1.0), {"weights": "w"}
        kept = np.flatnonzero(random.random(size) * columns["w"] < 1)[:rows]
        columns = {name: each[kept] for name, each in columns.items()}
    return columns, options


# For each kind: how many causes X and Y share, and either of them from those causes and its own noise.
MECHANISMS = {
    "no cause": (0, lambda z, noise: noise),
    "linear": (3, lambda z, noise: z.sum(0) + noise),
    "square": (1, lambda z, noise: z[0] ** 2 + 0.3 * noise),
    "wave": (1, lambda z, noise: np.sin(3 * z[0]) + 0.3 * noise),
    "kink": (1, lambda z, noise: np.abs(z[0]) + 0.1 * noise),
    "step": (1, lambda z, noise: np.sign(z[0]) + 0.5 * noise),
    "spread": (1, lambda z, noise: np.exp(z[0] / 2) * noise),
    "long tails": (2, lambda z, noise: np.exp(z.sum(0) + noise)),
    "product": (2, lambda z, noise: z[0] * z[1] + 0.5 * noise),
    "saturating": (4, lambda z, noise: 2 * np.tanh(z.sum(0)) + 0.5 * noise),
    "sum of curves": (3, lambda z, noise: z[0] ** 2 + np.sin(2 * z[1]) + np.abs(z[2]) + 0.5 * noise),
    "mostly zero": (1, lambda z, noise: np.maximum(z[0] + noise - 0.5, 0)),
    "two categories": (2, lambda z, noise: (z[0] ** 2 + z[1] + noise > 2).astype(int)),
    "by group": (2, lambda z, noise: np.where(z[1] > 0, z[0] ** 2, -z[0]) + 0.5 * noise),
}
EFFECTS = {
    "line": lambda x, noise: noise + 0.3 * x,
    "curve": lambda x, noise: noise + 0.3 * (x**2 - 1),
    "spread": lambda x, noise: noise * (0.4 + 0.8 * np.abs(x)),
}


def numbers(kind, rows, random, effect=None):
    """Columns with curved mechanisms. With an effect, the noise of Y depends on that of X."""
    causes, mechanism = MECHANISMS[kind]
    z, (a, b) = random.standard_normal((causes, rows)), random.standard_normal((2, rows))
    columns = {"X": mechanism(z, a), "Y": mechanism(z, EFFECTS[effect](a, b) if effect else b)}
    columns |= {f"Z{number}": each for number, each in enumerate(z)}
    return columns | ({"Z1": (z[1] > 0).astype(int)} if kind == "by group" else {}), {}


def p_value(columns, options, name=None):
    """Of X and Y given the rest. The table is built directly, as reading it would take longer than the test."""
    variables = {key: Column(key, cells) for key, cells in columns.items() if key not in options.values()}
    masses = {option: columns[key] for option, key in options.items()}
    table = with_codes(Table(tuple(variables), len(columns["X"]), variables.__getitem__, **masses), name)
    return independence_test(table, name).ask([(0, 1, range(2, len(table.names)))])[0]


def rejected(make, tables, name=None, level=0.05):
    """The share of so many tables from `make()` in which the test rejects."""
    return float(np.mean([p_value(*make(), name) <= level for _ in range(tables)]))
