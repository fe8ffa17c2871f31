"""Chromium, and a running `ctfcalc serve` for it to visit."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support.tools import needs

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
# Another installation's command can be named, to try the page as a wheel ships it.
COMMAND = os.environ.get("CTFCALC_COMMAND", str(Path(sys.executable).with_name("ctfcalc")))

in_browser = needs("chromium", modules=["playwright"])


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET.split())


@contextmanager
def serving(folder, *arguments, opens_browser=False):
    """The address that the server prints. It must end quietly."""
    command = [COMMAND, "serve", *arguments, *([] if opens_browser else ["--no-browser"])]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()
            said = server.communicate(timeout=30)[1]
    assert "Traceback" not in said, said
