"""`ctfcalc serve`: the workbench, a page in the user's own browser."""

import argparse

from ctfcalc.cli.options import count
from ctfcalc.errors import InputError

HIGHEST_PORT = 65535


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "examples:\n  ctfcalc serve\n  ctfcalc serve work.ctf"
    parser.add_argument("file", nargs="?", help="a problem file to open and save; the page can reach no other")
    summary = "by default always the same for one file, since the browser keeps unsaved work by port; 0 for any"
    parser.add_argument("--port", type=count, metavar="N", help=summary)
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def run(arguments: argparse.Namespace) -> int:
    import asyncio

    from ctfcalc.cli.workbench.named_file import NamedFile
    from ctfcalc.cli.workbench.server import serve

    if (arguments.port or 0) > HIGHEST_PORT:
        raise InputError(f"there is no port {arguments.port}", f"Choose one up to {HIGHEST_PORT}.")
    file = NamedFile(arguments.file) if arguments.file else None
    asyncio.run(serve(file, arguments.port, not arguments.no_browser))
    return 0
