"""The page of `ctfcalc serve`, used in Chromium."""

import json
import re
from contextlib import contextmanager

import pytest

import ctfcalc
from tests.support.browser import chromium, in_browser, serving

pytestmark = in_browser
BACK_DOOR = "graph { Z -> X -> Y; Z -> Y }\n\nP(y_x)\n"


def expect(locator):
    from playwright import sync_api

    sync_api.expect.set_options(timeout=30_000)
    return sync_api.expect(locator)


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("served"), "--port", "0") as printed:
        yield printed


@contextmanager
def new_page(browser):
    """Afterwards checks that the page raised no error, and asked nothing of another host."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    page, faults = context.new_page(), []
    context.on("weberror", lambda fault: faults.append(fault.error.stack))
    context.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
    yield page
    context.close()
    assert not faults


@pytest.fixture
def page(browser, address):
    with new_page(browser) as page:
        page.goto(address)
        shows(page, "Identified")
        yield page


def shows(page, heading):
    expect(page.locator('#result[aria-busy="false"]:not(.held) h1')).to_contain_text(heading)


def holds(page, text):
    expect(page.locator("#source")).to_have_value(re.compile(re.escape(text)))


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def variable(page, name):
    return page.get_by_role("option", name=name, exact=True).locator(".body")


def saved(page, name):
    press(page, "Export")
    with page.expect_download() as coming:
        press(page, name)
    return coming.value.path().read_text("utf-8")


def test_drawing_changes_the_answer_and_a_remedy_changes_it_back(page):
    page.locator(".step[tabindex]").hover()
    expect(page.locator("#network")).to_contain_text("No path is open")
    press(page, "↔ Hidden cause")
    variable(page, "X").drag_to(variable(page, "Y"))
    shows(page, "Not identifiable")
    expect(page.locator('.edge[data-tone="red"]')).to_have_count(2)
    page.locator(".remedies li", has_text="experiment").get_by_role("button").first.click()
    shows(page, "Identified from observational data and do(")
    page.keyboard.press("Control+z")
    shows(page, "Not identifiable")
    press(page, "Redo")
    holds(page, "available obs, do(")

    press(page, "Move")
    variable(page, "Z").drag_to(page.locator("#drawing"), target_position={"x": 90, "y": 120})
    place = variable(page, "Z").bounding_box()
    assert place["x"] < 90 < place["x"] + place["width"]
    variable(page, "Z").click()
    press(page, "Latent")
    holds(page, "latent Z")


def test_the_keyboard_alone_draws_and_asks(page):
    def keys(*names):
        for name in names:
            page.keyboard.press(name)

    def tab_to(identifier):
        for _ in range(30):
            keys("Tab")
            if page.evaluate("document.activeElement.id") == identifier:
                return
        raise AssertionError(f"Tab does not reach {identifier}")

    tab_to("drawing")
    keys("n", *"Age", "Enter")
    expect(page.get_by_role("option", name="Age", exact=True, selected=True)).to_be_visible()
    keys("c", "ArrowLeft", "Enter")
    holds(page, "Age -> Y")
    keys("ArrowLeft", "Enter", "T", "Enter")
    holds(page, "P(y_t | t')")
    keys("ArrowLeft", "Delete")
    holds(page, "graph { T -> Y; Age -> Y }")
    tab_to("query")
    keys("Control+a", *"et", "Tab", *"T, Y | Ag", "ArrowDown", "Enter", *"=q")
    expect(page.locator("#query")).to_have_attribute("aria-invalid", "true")
    keys("Backspace", *"1)")
    holds(page, "ETT(T, Y | Age=1)")
    shows(page, "Identified")


def test_errors_are_marked_in_place_and_names_stay_text(page):
    page.fill("#query", "P(y | do(quux))")
    expect(page.locator(".asking mark")).to_have_text("quux")
    page.fill("#source", "graph { X -> Y; Y -> -> Z }")
    expect(page.locator("#text mark")).to_have_count(1)
    name = "<img src=x onerror=alert(1)>"
    page.fill("#source", f'graph {{ "{name}" -> Y; __proto__ -> Y; "{name}" <-> Y }}\nP(Y | do("{name}"))')
    shows(page, "Not identifiable")
    variable(page, name).click()
    expect(page.locator("#result")).to_contain_text("onerror")
    expect(page.locator("main img")).to_have_count(0)


def test_a_proof_is_judged_line_by_line(page):
    page.fill("#source", BACK_DOOR)
    page.get_by_role("tab", name="Prove").click()
    expect(page.locator("#query")).to_have_value("P(y_x)")
    page.fill("#next-line", "P(y | x)")
    press(page, "Check")
    expect(page.locator("#next-line-fault")).to_contain_text("Line 2 is wrong")
    page.fill("#next-line", "sum[z](P(y_x | z) * P(z))")
    press(page, "Check")
    expect(page.locator('[data-judgement="correct"]')).to_have_count(1)
    press(page, "Hint")
    expect(page.locator("#advice")).to_contain_text("Rule 2")
    press(page, "Finish")
    expect(page.locator("#result")).to_contain_text("The last line is available data")

    press(page, "Export")
    press(page, "Copy LaTeX")
    expect(page.locator("#notices")).to_contain_text("Copied")
    assert "Rule 2" in page.evaluate("navigator.clipboard.readText()")
    assert saved(page, "Save the picture as SVG").startswith("<svg")
    assert len(ctfcalc.check(saved(page, "Download the problem file")).derivations[0].lines) == 3


def test_a_table_gives_a_graph_and_an_estimate_in_either_tab(page):
    rows = "X,Y\n" + "0,0\n" * 300 + "0,1\n" * 100 + "1,0\n" * 100 + "1,1\n" * 300
    first, page = page, page.context.new_page()
    page.goto(first.url)
    shows(page, "Identified")
    first.set_input_files("#table-chooser", {"name": "study.csv", "mimeType": "text/csv", "buffer": rows.encode()})
    expect(page.locator("#tables")).to_contain_text("800 rows")
    page.reload()
    press(page, "Learn")
    holds(page, "X -- Y")
    page.locator(".edge.open .halo").click(force=True)
    press(page, "Y → X")
    holds(page, "Y -> X")
    press(page, "Named effect")
    page.select_option("#cause", "Y")
    page.select_option("#outcome", "X")
    press(page, "ATE average effect")
    holds(page, "ATE(Y, X)")
    holds(first, "ATE(Y, X)")
    press(page, "Estimate")
    expect(page.locator("#result")).to_contain_text("0.500")
    page.check("#sensitivity")
    expect(page.locator("#result")).to_contain_text("hidden confounder")
    page.reload()
    expect(page.locator("#sensitivity")).to_be_checked()


def test_a_slow_answer_blocks_no_other_view_and_never_replaces_a_newer_one(page):
    held = []
    page.route("**/call/show", lambda route: held.append(route), times=1)
    page.fill("#source", "graph { X -> Y; X <-> Y }\nP(y_x)")
    expect(page.locator(".job")).to_be_visible()
    page.fill("#source", BACK_DOOR)
    shows(page, "Identified")
    stale = {"verdict": "unknown", "html": "<h1>Stale</h1>", "remedies": [], "judgements": []}
    held[0].fulfill(body=json.dumps({"result": stale}) + "\n")
    page.wait_for_timeout(100)
    shows(page, "Identified")

    page.route("**/call/show", lambda route: held.append(route), times=1)
    page.fill("#query", "P(y)")
    expect(page.locator(".job", has_text="Working")).to_be_visible()
    press(page, "Cancel")
    expect(page.locator("#result")).to_contain_text("Cancelled")
    press(page, "Examples")
    page.get_by_role("button", name="An instrument").click()
    shows(page, "Not identifiable")
    page.fill("#source", "graph { Z -> X -> Y; X <-> Y }\nbinary\nP(Y[X=1]=1)")
    for tab, said in [("Bounds", "Sharp bounds"), ("Constraints", "4 inequalities"), ("Adjust", "No adjustment set")]:
        page.get_by_role("tab", name=tab).click()
        expect(page.locator("#result")).to_contain_text(said)


def test_no_work_is_lost_to_a_restart_or_to_a_change_on_disk(browser, tmp_path):
    (file := tmp_path / "work.ctf").write_text(BACK_DOOR)
    with new_page(browser) as page:
        with serving(tmp_path, "work.ctf") as first:
            page.goto(first)
            shows(page, "Identified")
            page.fill("#available", "do(X)")
            holds(page, "available do(X)")
            press(page, "Save")
            expect(page.locator("#file-status")).to_have_text("work.ctf · saved")
            assert "available do(X)" in file.read_text()
            file.write_text(BACK_DOOR + "# from an editor\n")
            page.evaluate("dispatchEvent(new Event('focus'))")
            holds(page, "# from an editor")
        page.fill("#source", BACK_DOOR + "# unsaved\n")
        expect(page.locator("#result")).to_contain_text("The server does not answer")
        file.write_text("graph { A -> B }\n")
        with serving(tmp_path, "work.ctf") as second:
            page.goto(second)
            holds(page, "# unsaved")
            press(page, "Save")
            expect(page.locator("#notices .fault")).to_contain_text("changed by something else")
            assert first != second and file.read_text() == "graph { A -> B }\n"
            page.get_by_role("button", name="Load the file").last.click()
            holds(page, "A -> B")
            press(page, "Undo")
            holds(page, "# unsaved")
