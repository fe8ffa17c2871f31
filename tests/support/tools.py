"""Tools that a machine may lack. A test that needs one is skipped, unless CTFCALC_SKIP_NOTHING is set."""

import os
import shutil
import subprocess
from functools import cache
from importlib.util import find_spec

import pytest


@cache
def has_tex_file(name):
    finder = shutil.which("kpsewhich")
    return bool(finder) and subprocess.run([finder, name], capture_output=True).returncode == 0


def needs(*programs, modules=(), tex_files=()):
    missing = [name for name in programs if not shutil.which(name)] + [name for name in modules if not find_spec(name)]
    missing = missing or [name for name in tex_files if not has_tex_file(name)]
    is_skipped = bool(missing) and not os.environ.get("CTFCALC_SKIP_NOTHING")
    return pytest.mark.skipif(is_skipped, reason=f"needs {', '.join(missing)}")
