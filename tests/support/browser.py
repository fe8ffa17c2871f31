"""Chromium, and a running `ctfcalc serve` for it to visit."""

import http.client
import json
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


def send(address, method, path, body=None, **headers):
    connection = http.client.HTTPConnection(address.netloc, timeout=60)
    connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
    response = connection.getresponse()
    return response.status, response.read().decode()


def post(address, job, arguments, upload=None, path=None, **headers):
    parts = [('name="arguments"', json.dumps(arguments))]
    parts += [(f'name="uploads"; filename="{upload[0]}"', upload[1])] if upload else []
    body = "".join(f"--cut\r\nContent-Disposition: form-data; {name}\r\n\r\n{value}\r\n" for name, value in parts)
    headers["Content_Type"] = "multipart/form-data; boundary=cut"
    status, text = send(address, "POST", f"{path or address.path}call/{job}", f"{body}--cut--\r\n".encode(), **headers)
    return status, json.loads(text.splitlines()[-1])
