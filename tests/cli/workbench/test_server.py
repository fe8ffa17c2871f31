"""The server of `ctfcalc serve`: what it refuses, and which files it touches."""

import shlex
import sys
import time
from urllib.parse import urlsplit

import pytest

from ctfcalc.cli.main import main
from ctfcalc.cli.workbench.server import MOST_MEGABYTES
from tests.support.browser import post, send, serving

PROBLEM = "graph { X -> Y }\nP(y_x)\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    (folder / "work.ctf").write_text(PROBLEM)
    (folder / "private.txt").write_text("Private -> Matter")
    (folder / "private.csv").write_text("Private,Matter\n0,1\n1,0\n")
    (folder / "random.py").write_text("raise SystemExit")  # which a worker must not take for the library's
    return folder


@pytest.fixture(scope="module")
def address(folder):
    """The browser that the server starts is a script, which notes the address that it is given."""
    (script := folder / "browser.py").write_text("import sys; open('visited', 'w').write(sys.argv[1])")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BROWSER", f"{shlex.join([sys.executable, '-I', str(script)])} %s")
        with serving(folder, "work.ctf", "--port", "0", opens_browser=True) as printed:
            yield urlsplit(printed)


def test_it_answers_its_own_page_on_loopback(address):
    assert address.hostname == "127.0.0.1" and len(address.path) > 30
    assert send(address, "GET", address.path)[0] == 200
    assert send(address, "GET", address.path[:-1])[0] == 302
    asked = {"text": PROBLEM, "question": 0, "view": "answer"}
    status, reply = post(address, "show", asked, Origin=f"http://{address.netloc}")
    assert (status, reply["result"]["verdict"]) == (200, "identified")


@pytest.mark.parametrize("path", ["/", "/wrong/", "/main.js", "//"])
def test_a_request_without_the_token_is_refused(address, path):
    assert send(address, "GET", path)[0] == 403
    assert post(address, "load", {}, path=path)[0] in (403, 405)


@pytest.mark.parametrize(
    "headers",
    [{"Origin": "http://example.org"}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}, {"Host": "example.org"}],
)
def test_another_origin_or_host_is_refused(address, folder, headers):
    version = post(address, "about", {})[1]["result"]["file"]["version"]
    before = (folder / "work.ctf").read_text()
    assert send(address, "GET", address.path, **headers)[0] == 403
    assert post(address, "save", {"text": "lost", "version": version}, **headers)[0] == 403
    assert (folder / "work.ctf").read_text() == before


@pytest.mark.parametrize("name", ["../server.py", "..%2Fserver.py", "private.txt", "work.ctf"])
def test_only_the_pages_files_are_served(address, name):
    assert send(address, "GET", address.path + name)[0] == 404


@pytest.mark.parametrize(
    ("job", "more"),
    [
        ("show", {"question": 0, "view": "answer"}),
        ("show", {"question": 0, "view": "proof"}),
        ("edit", {"question": 0, "action": "add_variable", "name": "A"}),
        ("export", {"question": 0, "view": "graph", "format": "svg", "positions": {}}),
        ("outline", {}),
        ("arrange", {}),
    ],
)
def test_a_problem_that_names_a_path_is_refused(address, folder, job, more):
    for path in ("private.txt", folder / "private.txt"):
        reply = post(address, job, {"text": f'graph "{path}"\nP(matter)', **more})[1]
        assert "does not follow a path" in reply.get("result", reply)["error"]["cause"]
        assert "Private" not in str(reply)


def test_only_the_link_that_the_named_file_starts_with_is_followed(tmp_path):
    (tmp_path / "study.txt").write_text("X -> Y")
    (tmp_path / "private.txt").write_text("Private -> Matter")
    (file := tmp_path / "work.ctf").write_text(text := 'graph "study.txt"\nP(y_x)\n')
    with serving(tmp_path.parent, str(file), "--port", "0") as printed:
        address = urlsplit(printed)
        loaded = post(address, "load", {})[1]["result"]
        assert loaded["text"] == text
        shown = post(address, "show", {"text": text, "question": 0, "view": "answer"})[1]["result"]
        assert shown["verdict"] == "identified"
        drawn = post(address, "edit", {"text": text, "question": 0, "action": "add_variable", "name": "A"})[1]["result"]
        assert "X -> Y" in drawn["text"] and "study.txt stays" in drawn["remarks"][0]
        other = text.replace("study", "private")
        saved = post(address, "save", {"text": other, "version": loaded["version"]})[1]
        assert "does not follow a path" in saved["error"]["cause"] and file.read_text() == text
        file.write_text(other)
        outline = post(address, "outline", {"text": post(address, "load", {})[1]["result"]["text"]})[1]["result"]
        assert "does not follow a path" in outline["error"]["cause"]


def test_an_uploads_name_is_only_a_label(address, folder):
    table = post(address, "describe", {}, (folder / "private.csv", "A,B\n0,1\n1,1\n1,0\n"))[1]["result"]
    assert table["columns"] == ["A", "B"]
    assert post(address, "open", {}, (folder / "private.txt", "A -> B"))[1]["result"]["text"] == "graph { A -> B }\n"
    assert "Private" not in str(post(address, "open", {}, ("graph.txt", "private.txt"))[1])
    assert "Private" not in str(post(address, "describe", {"uploads": ["private.csv"]})[1])


def test_a_large_upload_gets_a_clear_message(address):
    status, reply = post(address, "describe", {}, ("large.csv", "0" * (MOST_MEGABYTES << 20)))
    assert (status, reply["error"]["cause"]) == (413, "the page takes at most 100 MB at once")


def test_the_address_on_the_browsers_command_line_works_once(address, folder):
    for _ in range(600):
        if (folder / "visited").exists() and (visited := urlsplit((folder / "visited").read_text())).path:
            break
        time.sleep(0.05)
    assert visited.path != address.path
    assert [send(address, "GET", visited.path)[0] for _ in range(2)] == [302, 403]


def test_a_malformed_call_is_refused(address):
    assert send(address, "POST", f"{address.path}call/show", b"{")[0] == 400
    assert post(address, "nothing", {})[1]["error"]["cause"] == "there is no job nothing"


def test_a_file_that_changed_on_disk_is_not_replaced(address, folder):
    file, version = folder / "work.ctf", post(address, "load", {})[1]["result"]["version"]
    version = post(address, "save", {"text": "# mine\n", "version": version})[1]["result"]
    assert file.read_text() == "# mine\n"
    file.write_text("# theirs\n")
    reply = post(address, "save", {"text": "# mine again\n", "version": version})[1]
    assert "changed by something else" in reply["error"]["cause"] and file.read_text() == "# theirs\n"


def test_a_bad_file_or_port_is_refused_at_the_start(address, tmp_path, capsys):
    for arguments, cause in [
        ([str(tmp_path)], "not an ordinary file"),
        ([str(tmp_path / "absent" / "work.ctf")], "cannot write"),
        (["--port", "70000"], "there is no port"),
        (["--port", str(address.port)], "cannot listen"),
    ]:
        assert main(["serve", "--no-browser", *arguments]) == 2
        assert cause in capsys.readouterr().err
