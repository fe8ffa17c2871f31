"""The web server: who may ask, the page's files, and jobs whose replies come as lines of JSON."""

from __future__ import annotations

import asyncio
import json
import logging
import secrets
import signal
import socket
import sys
import threading
import warnings
import webbrowser
import zlib
from contextlib import aclosing, suppress
from importlib.resources import files
from typing import Any

from tornado import httputil, web
from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets

from ctfcalc.cli.workbench.named_file import NamedFile, version_of
from ctfcalc.cli.workbench.protocol import Job, Upload, fault_of
from ctfcalc.cli.workbench.workers import Workers
from ctfcalc.errors import InputError

LOOPBACK = "127.0.0.1"
MOST_MEGABYTES = 100  # in one request
TOO_LARGE = InputError(
    f"the page takes at most {MOST_MEGABYTES} MB at once", "Save only the columns that you need, or use the commands."
)
USUAL_PORTS = range(20_000, 30_000)  # below those that systems hand out by themselves
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
CONTENT_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


@web.stream_request_body
class Guarded(web.RequestHandler):
    """Answers only our own page. Every address begins with the token, so the page's relative links carry it."""

    def set_default_headers(self) -> None:
        for name, value in HEADERS.items():
            self.set_header(name, value)

    def prepare(self) -> None:
        host, token = self.request.headers.get("Host", ""), self.request.path.removeprefix("/").partition("/")[0]
        if host not in self.settings["hosts"] or self.request.headers.get("Origin") not in (None, f"http://{host}"):
            self.refuse(403, InputError("this server answers only its own page"))
        elif token in self.settings["tickets"]:
            self.settings["tickets"].remove(token)
            self.redirect(f"/{self.settings['token']}/")
        elif not secrets.compare_digest(token.encode(), self.settings["token"].encode()):
            self.refuse(403, InputError("the token is missing or old", "Open the address that ctfcalc serve printed."))

    def data_received(self, chunk: bytes) -> None:
        """Only a call has a body that is kept."""

    def refuse(self, status: int, error: InputError) -> None:
        self.set_status(status)
        self.finish(fault_of(error))


class PageFile(Guarded):
    def get(self, name: str = "") -> None:
        if self.request.path.count("/") == 1:
            return self.redirect(f"{self.request.path}/")
        if (content := self.settings["page"].get(name := name or "index.html")) is None:
            return self.refuse(404, InputError("there is no such page"))
        self.set_header("Content-Type", f"{CONTENT_TYPES[name.rpartition('.')[2]]}; charset=utf-8")
        self.write(content)


class JobCall(Guarded):
    """The body is a form: `arguments` in JSON, and any `uploads`. Closing the connection cancels the job."""

    def initialize(self) -> None:
        self.body, self.size = bytearray(), 0
        self.task: asyncio.Task[Any] | None = None

    def data_received(self, chunk: bytes) -> None:
        self.size += len(chunk)
        if self.size <= MOST_MEGABYTES << 20:  # the rest is dropped, so that the sender gets to read the refusal
            self.body += chunk

    def on_connection_close(self) -> None:
        super().on_connection_close()
        if self.task:
            self.task.cancel()

    def form(self) -> tuple[dict[str, Any], list[Upload]]:
        fields: dict[str, list[bytes]] = {}
        sent: dict[str, list[httputil.HTTPFile]] = {}
        httputil.parse_body_arguments(self.request.headers.get("Content-Type", ""), bytes(self.body), fields, sent)
        uploads = [Upload(each.filename, each.body) for each in sent.get("uploads", [])]
        return dict(json.loads(fields["arguments"][0])), uploads

    async def post(self, name: str) -> None:
        if self.size > MOST_MEGABYTES << 20:
            return self.refuse(413, TOO_LARGE)
        try:
            arguments, uploads = self.form()
        except (KeyError, TypeError, ValueError, RecursionError, httputil.HTTPInputError):
            return self.refuse(400, InputError("the request is not one that the page sends"))
        self.set_header("Content-Type", "application/x-ndjson")
        self.task = asyncio.current_task()
        with suppress(asyncio.CancelledError):
            try:
                await self.carry_out(name, arguments, uploads)
            except InputError as error:
                self.send(fault_of(error))

    async def carry_out(self, name: str, arguments: dict[str, Any], uploads: list[Upload]) -> None:
        file: NamedFile | None = self.settings["file"]
        if name == "about":
            named = file and {"name": file.name, "path": file.path, "version": version_of(file.content())}
            return self.send({"result": {"file": named, "mostBytes": MOST_MEGABYTES << 20, **fault_of(TOO_LARGE)}})
        if name in ("load", "save") and not file:
            raise InputError("the command line names no file")
        if name == "save" and file:
            return self.send({"result": file.save(str(arguments.get("text")), str(arguments.get("version")))})
        if name == "load" and file:
            content = file.content()
            arguments, uploads = {"version": version_of(content)}, [Upload(file.name, content or b"")]
        job = Job(name, arguments, uploads, file.graphs if file else {})
        async with aclosing(self.settings["workers"].run(job)) as replies:
            async for reply in replies:
                self.send(reply)

    def send(self, reply: dict[str, Any]) -> None:
        self.write(json.dumps(reply) + "\n")
        self.flush()


def _listening(port: int | None, file: NamedFile | None) -> list[socket.socket]:
    """A browser keeps what a page stores by its port, so a file always gets the same one if that is free."""
    usual = USUAL_PORTS[zlib.crc32(ascii(file and file.path).encode()) % len(USUAL_PORTS)]
    try:
        return bind_sockets(usual if port is None else port, LOOPBACK)
    except OSError as error:
        if port is not None:
            raise InputError(f"cannot listen on port {port}: {error.strerror}", "Choose another --port.") from None
    sockets = bind_sockets(0, LOOPBACK)
    other = sockets[0].getsockname()[1]
    warnings.warn(f"port {usual} is taken. To find unsaved work again, restart with --port {other}", stacklevel=1)
    return sockets


async def serve(file: NamedFile | None, port: int | None, opens_browser: bool) -> None:
    """Print the page's address, and answer until interrupted."""
    sockets, token = _listening(port, file), secrets.token_urlsafe(24)
    port = sockets[0].getsockname()[1]
    logging.getLogger("tornado.access").disabled = True  # its lines would show the token
    page_files = [*(files(__package__) / "static").iterdir(), files("ctfcalc.render") / "report.css"]
    with Workers() as workers:
        application = web.Application(
            [(r"/[^/]*/call/(\w+)", JobCall), (r"/[^/]*/?(.*)", PageFile)],
            token=token,
            tickets=(tickets := set[str]()),
            hosts={name + f":{port}" * (port != 80) for name in (LOOPBACK, "localhost")},
            page={each.name: each.read_bytes() for each in page_files},
            file=file,
            workers=workers,
        )
        server = HTTPServer(application, max_body_size=sys.maxsize, max_buffer_size=1 << 20)
        server.add_sockets(sockets)
        loop, ending = asyncio.get_running_loop(), asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(ending.set))
        print(f"http://{LOOPBACK}:{port}/{token}/", flush=True)
        print("Open this address in a browser. Ctrl-C stops the server.", file=sys.stderr)
        if opens_browser:  # other users can read the browser's command line, so its address works only once
            tickets.add(ticket := secrets.token_urlsafe(24))
            threading.Thread(target=webbrowser.open, args=[f"http://{LOOPBACK}:{port}/{ticket}/"], daemon=True).start()
        await ending.wait()
        server.stop()
        await server.close_all_connections()
