"""The examples in docstrings, run as they stand."""

import ast
import doctest
from importlib import import_module

import pytest

from tests.support.sources import modules

WITH_EXAMPLES = {name: path for name, path in modules().items() if ">>> " in path.read_text(encoding="utf-8")}


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE, verbose=False)
    path = WITH_EXAMPLES[name]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):  # doctest's own finder misses cached properties
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and (text := ast.get_docstring(node)):
            names, line = dict(vars(import_module(name))), node.body[0].lineno - 1
            runner.run(doctest.DocTestParser().get_doctest(text, names, name, str(path), line))
    assert runner.tries and not runner.failures
