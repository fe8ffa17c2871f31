"""Imports follow the table of layers in docs/architecture.md."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
DISPLAY_METHOD = re.compile(r"_latex|_repr_\w+_|latex|text|svg|tikz|html")


def layers():
    """Each name in the table's first column, with the number of its row."""
    table = (ROOT / "docs/architecture.md").read_text().split("## Layers")[1].split("\n## ")[0]
    rows = [
        re.findall(r"`(?:ctfcalc/)?(\w+)(?:/|\.py)`", line.split("|")[1])
        for line in table.splitlines()
        if line[:2] == "| "
    ]
    return {name: number for number, row in enumerate(rows) for name in row}


def imports(node, in_display_method=False):
    """Each ctfcalc module that the code imports, and whether a display method does so."""
    if isinstance(node, ast.ImportFrom):
        yield from ((f"{node.module}.{alias.name}", in_display_method) for alias in node.names)
    elif isinstance(node, ast.Import):
        yield from ((alias.name, in_display_method) for alias in node.names)
    is_display = isinstance(node, ast.FunctionDef) and bool(DISPLAY_METHOD.fullmatch(node.name))
    for child in ast.iter_child_nodes(node):
        yield from imports(child, in_display_method or is_display)


def sources():
    for folder in ("ctfcalc", "grammar", "discovery"):
        for path in sorted((ROOT / folder).rglob("*.py")):
            parts = path.relative_to(ROOT).with_suffix("").parts
            if parts != ("ctfcalc", "__init__"):
                yield parts[folder == "ctfcalc"], path


def test_a_package_imports_only_from_rows_above_it():
    row, faults = layers(), []
    for package, path in sources():
        for module, is_display in imports(ast.parse(path.read_text())):
            top, target, *_ = [*module.split("."), ""]
            is_exempt = target == "render" and (is_display or package == "display")
            if top == "ctfcalc" and not is_exempt and row[target] > row[package]:
                faults.append(f"{path.relative_to(ROOT)} imports {module}")
    assert not faults


def loaded_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules, file=sys.stderr)"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr.split()
    )


def test_the_kernel_imports_nothing_that_searches():
    searching = re.compile(r"ctfcalc\.(identification|calculus\.rewrites)")
    assert not list(filter(searching.match, loaded_by("import ctfcalc.calculus.kernel")))


@pytest.mark.parametrize("graph", ["Z -> X -> Y; Z -> Y", "X -> Y; X <-> Y"])
def test_identify_starts_without_heavy_libraries(graph):
    arguments = ["ctfcalc", "identify", "P(y_x | x')", "-g", graph, "--format", "latex"]
    loaded = loaded_by(f"from ctfcalc.cli.main import main\nsys.argv = {arguments}\nassert not main()")
    assert "ctfcalc.render.latex" in loaded
    assert loaded.isdisjoint({"sympy", "numpy", "networkx", "pandas", "scipy", "pygraphviz", "prompt_toolkit"})
