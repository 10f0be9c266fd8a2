"""Tests that are made from traces pass as they are, in both languages, from the installed packages."""

import re

import pytest
from agents import ref
from installed import COMMANDS
from tracing import PASSWORD, actions, entries, listed, page_of, trace_of

import touchline
from touchline import expect, v1

AWKWARD = '"\'`${x}` {y} \\n \\ */ """ \u2028 \u202e 世界 🌱'


def test_an_agents_todo_run_becomes_a_test(agent, project, site):
    entry = ref(agent("navigate", url=f"{site}/todos"), "textbox")
    for title in ("Sow basil", "Water the dill", AWKWARD.replace("\u2028", "")):
        agent("fill", target=entry, value=title, submit=True)
    agent("click", target="text=No such thing", timeout_ms=0, fails=True)
    agent("check", target=ref(agent("snapshot"), "checkbox", 1))
    agent("wait", text="2 items left")
    agent("hover", target="text=Sow basil")
    agent("click", target=ref(agent("snapshot"), "button"))
    agent("click", target=ref(agent("snapshot"), 'link "Active"'))
    agent("wait", text="1 items left")
    agent("wait", target="text=Water the dill", state="hidden")
    for name, command in COMMANDS.items():
        said = agent("trace", action="export_test", path=str(project.folder / name), overwrite=True)
        code = (project.folder / name).read_text()
        assert code.strip() in said and code.count("expect(") == 3
        assert not re.search(r"\be\d+\b|todo-\d|No such thing|nth|\u202e", code), code
        project.run(*command, name)


def test_an_agents_password_comes_from_the_environment(agent, project, site, tmp_path):
    page = agent("open_session", url=f"{site}/shop/", capabilities={"trace": "full"})
    agent("fill", target=ref(page, 'textbox "Password"'), value=PASSWORD, submit=True)
    agent("wait", text="Welcome back")
    for name, command in COMMANDS.items():
        assert "tr0ub" not in agent("trace", action="export_test", path=str(project.folder / name), overwrite=True)
        project.run(*command, name, PASSWORD=PASSWORD)
        with pytest.raises(AssertionError, match="PASSWORD"):
            project.run(*command, name)

    agent("trace", action="save", path=str(tmp_path / "trace.zip"))
    saved = entries(tmp_path / "trace.zip")
    assert b"frame-snapshot" in saved["trace.trace"] and b"tr0ub" not in b"".join(saved.values())
    assert "exists" in agent("trace", action="save", path=str(tmp_path / "trace.zip"), fails=True)
    assert "ends in .py" in agent("trace", action="export_test", path=str(tmp_path / "test.rb"), fails=True)


def do_one_of_each(page, site, file):
    frame = page_of(site, "<button>Inner</button>")
    markup = f"""<title>All</title><label>Name <input></label><input type=checkbox checked data-testid=box>
      <select multiple><option value=a>A<option>B</select><input type=file><textarea placeholder=Notes></textarea>
      <button onclick="this.title = prompt()">Ask</button><p draggable=true>From</p>
      <h2 ondragover="return false" ondrop="this.title = 1">To</h2><iframe src="{frame}"></iframe>"""
    page.emulate(viewport=(900, 700), locale="de-DE", geolocation=(1.5, 2), color_scheme="dark")
    page.route("/stock", status=409, headers={"x-mode": "beta"}, json={"error": AWKWARD})
    page.goto(page_of(site, markup), wait_until="domcontentloaded")
    name = page.get_by_label("Name", exact=True)
    name.press_sequentially("Ada")
    name.press("Backspace", count=2)
    page.keyboard.type("b")
    page.keyboard.press("c")
    expect(name).to_have_value(re.compile("^abc/?$", re.IGNORECASE))
    expect(name).to_be_focused()
    page.get_by_placeholder("notes").fill(AWKWARD + "\nsecond line")
    page.get_by_test_id("box").uncheck()
    expect(page.get_by_role("checkbox", checked=False)).not_to_be_checked()
    page.locator("select").select_option(["a", "B"])
    page.locator("select").select_option(index=1)
    page.locator("[type=file]").set_input_files(file)
    page.get_by_role("button", name="Ask").click()
    page.accept_dialog("yes")
    expect(page.get_by_text("Ask")).to_have_attribute("title", "yes")
    heading = page.locator("body").filter(has=page.locator("p"), has_not_text="absent").get_by_role("heading", level=2)
    heading.dblclick(position=(3, 4))
    heading.click(button="right", modifiers=["Shift"])
    page.get_by_text("From").hover()
    page.get_by_text("From").drag_to(heading)
    page.frame_locator("iframe").get_by_role("button").last.click()
    page.mouse.click(800, 600)
    heading.scroll_into_view_if_needed()
    expect(page.locator("option")).to_have_count(2, timeout=1500)
    expect(page.locator("p, h2")).to_have_text(["From", "To"])
    expect(heading).to_contain_text("T")
    expect(page).to_have_title("All")
    page.evaluate("given => fetch('/stock').then(() => given)", {"list": [1, None, True], AWKWARD: 1.5})
    page.wait_for_function("navigator.language === 'de-DE'")
    page.unroute("/stock")
    page.open_tab()
    page.goto(site)
    page.reload()
    page.select_tab(0)
    page.close_tab()
    expect(page).to_have_url(f"{site}/")


def test_an_exported_test_makes_the_calls_that_were_recorded(client, project, site):
    def calls(trace_id):
        return [(each.method, each.target, each.detail.replace(r"\/", "/")) for each in actions(client, trace_id)]

    with client.browser() as page:
        do_one_of_each(page, site, __file__)
        recorded = calls(trace_of(page).id)
        for name in COMMANDS:
            page.save_trace(project.folder / name)
    for name, command in COMMANDS.items():
        assert '"x-mode": "beta"' in (project.folder / name).read_text()
        project.run(*command, name, UPLOAD_1=__file__, TOUCHLINE_TRACE="on")
        assert calls(listed(client)[0].id) == recorded
    assert len(listed(client)) == 3


def test_a_trace_with_no_step_gives_no_test(client, tmp_path):
    with client.browser() as page, pytest.raises(touchline.InvalidArgumentError, match="no step that succeeded"):
        page.save_trace(tmp_path / "test_nothing.py")


def test_an_assertion_that_failed_is_named_and_not_made(client, project, site):
    with client.browser() as page:
        page.goto(site)
        with pytest.raises(AssertionError):
            expect(page).to_have_title("Elsewhere\n1 / 0 + missing", timeout=50)
        for name in COMMANDS:
            page.save_trace(project.folder / name)
    for name, command in COMMANDS.items():
        assert re.search("(#|//) Left out, since it failed: .*Elsewhere", (project.folder / name).read_text())
        project.run(*command, name)


def test_a_step_that_cannot_be_written_fails_the_test(client, site, tmp_path):
    with client.browser() as page:
        first = page.goto(site).tab
        page.open_tab()
        page.api.page.evaluate(v1.EvaluateRequest(tab_id=first.id, script="1"))
        page.route("/large", body="x" * (2 << 20))
        page.save_trace(tmp_path / "test_gaps.py")
    assert re.findall(r"NotImplementedError\(.write this step: (\w+)", (tmp_path / "test_gaps.py").read_text()) == [
        "Evaluate",
        "Add",
    ]
