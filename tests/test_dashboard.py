"""The dashboard, driven by Touchline. The browser that looks at it records nothing, and belongs to another service."""

import re
import sys
from functools import partial
from http.server import BaseHTTPRequestHandler

import pytest
import web_site
from rig import TOKEN, eventually, serving, started
from tracing import go_shopping, listed, page_of, trace_of
from viewers import button, visit

import touchline
from touchline import expect

SUITE = """
import pathlib, time
from touchline import expect

def test_the_shop_opens(web):
    web.goto("/shop/")

class TestCheckout:
    def test_placing_an_order(self, web):
        web.goto("/shop/")
        web.get_by_role("listitem").filter(has_text="Lavender").get_by_role("button").click()
        expect(web.locator("#total")).to_have_text("£3.25")
        print("the basket is filled")
        while not pathlib.Path("go on").exists():
            time.sleep(0.05)
        web.get_by_role("button", name="Place order").click()
        expect(web.get_by_role("alert")).to_have_text("Order placed", timeout=1000)

def test_without_a_browser():
    pass
"""


def panel(ui, name):
    ui.get_by_role("tab", name=name).click()
    return ui.get_by_role("tabpanel", name=name)


def replayed(ui):
    return ui.frame_locator("iframe[title='The recorded page']")


def selected_step(ui):
    return ui.get_by_role("option", selected=True)


def pytest_in(folder, site, wrapper=()):
    (folder / "test_shop.py").write_text(SUITE)
    return started([*wrapper, sys.executable, "-m", "pytest", f"--touchline-base-url={site}"], cwd=folder)


def test_a_failing_run_is_watched_pinned_rerun_and_compared(ui, site, out_of_stock, tmp_path):
    with serving() as service, pytest_in(tmp_path, site) as runner:
        visit(ui, service, "runs")
        ui.get_by_role("link", name=tmp_path.name).click()
        tests = ui.get_by_role("navigation", name="Tests").get_by_role("link")
        expect(tests.filter(has_text="test_placing_an_order").get_by_role("img", name="running")).to_be_visible()
        expect(tests.filter(has_text="test_the_shop_opens").get_by_role("img", name="passed")).to_be_visible()
        expect(selected_step(ui)).to_contain_text("£3.25")
        expect(ui.get_by_role("img", name="The recorded screen")).to_be_visible()

        (tmp_path / "go on").touch()
        assert runner.wait() == 1
        expect(ui.get_by_text("1 failed")).to_be_visible()
        expect(selected_step(ui)).to_contain_text("Order placed")
        expect(replayed(ui).get_by_role("alert")).to_have_text("Something went wrong")
        expect(panel(ui, "Errors")).to_contain_text('Actual:   "Something went wrong"')
        expect(panel(ui, "Console")).to_contain_text("the basket is filled")
        expect(panel(ui, "Source").locator("[aria-current=true]").first).to_contain_text('to_have_text("Order placed"')
        button(ui, "Pin").click()
        expect(button(ui, "Pinned")).to_be_visible()
        trace_id = re.search(r"touchline trace show (\w+)  # failed", runner.stdout.read())[1]

    out_of_stock.clear()
    with serving() as service:
        visit(ui, service, f"traces/{trace_id}")
        expect(button(ui, "Pinned")).to_be_visible()
        button(ui, "Rerun").click()
        ui.get_by_role("link", name="Compare with the original").click()
        expect(ui.get_by_role("status")).to_contain_text("They first differ in step 4 of 5")
        expect(selected_step(ui)).to_contain_text("Place order")
        expect(ui.get_by_role("region", name="Differences")).to_contain_text("/shop/api/orders → 409")
        ui.keyboard.press("e")
        for side, notice in [("Left", "Something went wrong"), ("Right", "Order placed")]:
            expect(ui.get_by_role("region", name=f"{side} trace").get_by_role("alert")).to_have_text(notice)


def test_a_run_is_stopped_even_as_a_shells_background_job(ui, service, site, tmp_path):
    with pytest_in(tmp_path, site, wrapper=["sh", "-c", """trap '' INT; exec "$@" """, "sh"]) as runner:
        visit(ui, service, "runs")
        ui.get_by_role("link", name=tmp_path.name).click()
        expect(selected_step(ui)).to_contain_text("£3.25")
        button(ui, "Stop").click()
        assert runner.wait(timeout=120) == pytest.ExitCode.INTERRUPTED and "  # interrupted: " in runner.stdout.read()
    expect(button(ui, "Stop")).to_be_hidden()
    interrupted = ui.get_by_role("navigation", name="Tests").get_by_role("link", name="interrupted")
    expect(interrupted).to_contain_text("test_placing_an_order")


def test_a_rerun_that_cannot_run_says_why(ui, service, site, tmp_path):
    (tmp_path / "go on").touch()
    with pytest_in(tmp_path, site) as runner:
        assert runner.wait() == 0
    (tmp_path / "test_shop.py").write_text("import a_module_that_has_gone")
    visit(ui, service, "runs")
    ui.get_by_role("link", name=tmp_path.name).click()
    expect(ui.get_by_text("This attempt has no trace")).to_be_visible()
    button(ui, "Rerun").click()
    expect(ui.get_by_role("alert")).to_contain_text("No module named 'a_module_that_has_gone'")


def test_a_live_session_shows_its_screen_and_is_ended(ui, client, recording, service, site):
    page = recording.browser()
    page.goto(page_of(site, "<body style='background: #f00'>"))
    visit(ui, service, "sessions")
    screen = ui.get_by_role("article", name=page.info.id).get_by_role("img", name="Its screen")
    brightest = """image => {
      const pen = new OffscreenCanvas(1, 1).getContext('2d');
      if (image.complete) pen.drawImage(image, 0, 0, 1, 1);
      return pen.getImageData(0, 0, 1, 1).data.findIndex(value => value > 200) }"""
    eventually(lambda: screen.evaluate(brightest) == 0)
    page.evaluate("document.body.style.background = '#00f'")
    eventually(lambda: screen.evaluate(brightest) == 2)
    button(ui, "End session").click()
    expect(ui.get_by_text("No session is open")).to_be_visible()
    with pytest.raises(touchline.SessionGoneError):
        page.title()
    with client.browser() as private:
        private.goto(f"{site}/shop/")
        ui.get_by_role("link", name="/shop/").click()
        private.get_by_label("Email").fill("live@example.com")
        expect(selected_step(ui)).to_contain_text("live@example.com")


def test_a_trace_is_explored(ui, recording, service, site, out_of_stock, tmp_path):
    with recording.browser(trace="full") as page:
        go_shopping(page, site)
        page.attach("receipt.txt", "nothing was paid")
    visit(ui, service, "traces")
    ui.get_by_role("link", name=f"{site}/shop/").click()

    ui.get_by_role("option", name="ada@example.com").click()
    email = replayed(ui).get_by_label("Email")
    expect(email).to_have_attribute("data-touchline-target")
    expect(email).to_have_value("")
    ui.keyboard.press("a")
    expect(email).to_have_value("ada@example.com")
    assert replayed(ui).get_by_text("two days").evaluate("it => getComputedStyle(it).color") == "rgb(107, 116, 104)"
    eventually(lambda: replayed(ui).locator("img").evaluate("image => image.naturalWidth"))
    ui.keyboard.press("j")
    expect(selected_step(ui)).to_contain_text("Password")

    assert TOKEN not in ui.url
    ui.reload()
    expect(selected_step(ui)).to_contain_text("Password")

    panel(ui, "Network").get_by_role("button", name="409").click()
    expect(ui.get_by_role("region", name="Request")).to_contain_text('"error": "lavender is out of stock"')
    expect(panel(ui, "Attachments")).to_contain_text("nothing was paid")
    expect(panel(ui, "Transcript")).to_contain_text("3. Fill")
    expect(panel(ui, "Metadata")).to_contain_text("loaded in")

    ui.keyboard.press("/")
    ui.keyboard.type("lavender")
    expect(ui.get_by_role("option")).to_have_count(2)
    expect(panel(ui, "Console").locator("pre")).to_have_text(["The order was refused: lavender is out of stock"])
    ui.get_by_role("searchbox").clear()

    button(ui, "Play").click()
    expect(ui.get_by_role("img", name="The recorded screen")).to_be_visible()
    expect(selected_step(ui)).to_contain_text("role=alert")
    expect(button(ui, "Play")).to_be_visible()

    button(ui, "Export").click()
    ui.get_by_role("button", name="Test for pytest").click()
    ui.save_download(tmp_path / "test_shop.py")
    assert 'name="Place order").click()' in (tmp_path / "test_shop.py").read_text()


def test_the_inspector_gives_a_selector_that_finds_the_element(ui, recording, service, site):
    page = recording.browser(trace="full")
    page.goto(f"{site}/shop/")
    visit(ui, service, f"traces/{trace_of(page).id}")
    button(ui, "Inspect").click()
    box = replayed(ui).get_by_role("listitem").filter(has_text="Poppy").get_by_role("button").bounding_box()
    ui.mouse.click(box.x + box.width / 2, box.y + box.height / 2)
    picked = ui.get_by_role("region", name="Picked element").locator("code")
    expect(picked).to_have_count(3)
    selector, python, node = picked.all_inner_texts()
    assert "Poppy" in python and "getByRole" in node
    page.locator(selector).click()
    eval(python).click()
    expect(page.locator("#basket span")).to_have_text(["Poppy", "Poppy"])


@pytest.fixture
def witness():
    """Its URL, and the paths that it has been asked for."""
    asked = []

    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

        def log_message(self, *_):
            pass

    with web_site.serve(Refusing) as url:
        yield url, asked


def test_a_recorded_page_runs_no_script_and_makes_no_request(ui, recording, service, site, witness):
    url, asked = witness
    markup = f"""<link rel=stylesheet href={url}/a><link rel=prefetch href={url}/b><meta http-equiv=refresh content=99>
      <style>@import "{url}/c"; p {{ background: image-set("{url}/d" 1x) }} b {{ background: u\\72l({url}/e) }}</style>
      <p>Still <b>here</b></p><script>top.ran = true</script><img src={url}/f srcset="{url}/g 2x" onerror="top.ran = true">
      <iframe src={url}/h></iframe><iframe srcdoc="<img src={url}/i onerror='top.ran = true'>"></iframe>
      <video src={url}/j poster={url}/k></video><object data={url}/l></object><input type=image src={url}/m>
      <svg onload="top.ran = true"><image href={url}/n /><use href={url}/o#x /></svg>"""
    with recording.browser(trace="full") as page:
        page.goto(page_of(site, markup))
        assert page.evaluate("ran") and len(asked) > 10
        trace_id = trace_of(page).id
    asked.clear()
    visit(ui, service, f"traces/{trace_id}")
    expect(replayed(ui).get_by_text("Still here")).to_be_visible()
    panel(ui, "Network").get_by_role("button").first.click(observe=True)
    assert ui.evaluate("window.ran ?? false") is False and asked == []
    assert ui.locator("tl-stage iframe[title]").get_attribute("sandbox") == "allow-same-origin"


def test_text_from_pages_and_tests_stays_text(ui, recording, service, site):
    text = "<img id=made src=x><b id=made>世界 ${1} &amp;"
    with recording.browser(trace="full") as page:
        page.goto(page_of(site, "<input><p>"))
        page.locator("input").fill(text)
        page.evaluate("text => { document.querySelector('p').append(text); console.error(text) }", text)
        page.attach(text, text, mime_type="text/html")
        with pytest.raises(touchline.NotFoundError):
            page.get_by_label(text).click(timeout=1)
        trace_id = trace_of(page).id
    visit(ui, service, f"traces/{trace_id}")
    expect(replayed(ui).locator("p")).to_have_text(text)
    for name in ("Step", "Console", "Errors", "Attachments", "Transcript"):
        expect(panel(ui, name)).to_contain_text(text)
        assert ui.locator("#made").count() == 0


def test_ten_thousand_actions_open_with_only_the_rows_on_screen(ui, recording, service):
    with recording.browser() as page:
        for number in range(1, 10_001):
            page.unroute(f"/path-{number}")
    [trace] = listed(recording)
    visit(ui, service, f"traces/{trace.id}")
    expect(selected_step(ui)).to_contain_text("/path-10000")
    ui.keyboard.press("Home")
    expect(selected_step(ui)).to_contain_text('/path-1"')

    def scrolls_to(row):
        ui.get_by_role("listbox").evaluate("(list, part) => list.scrollTo(0, list.scrollHeight * part)", row / 10_000)
        return ui.get_by_role("option", name=f"/path-{row + 5}").is_visible()

    for row in range(1000, 10_000, 1000):
        # For two frames after a jump, the list takes any scrolling for its own and undoes it.
        eventually(partial(scrolls_to, row))
    rows, nodes = ui.get_by_role("listbox").evaluate("list => [list.children.length, list.childNodes.length]")
    assert rows < 100 and nodes < 5 * rows + 20


def test_it_asks_for_the_token_and_keeps_the_theme(ui, service):
    ui.goto(service.url)
    ui.get_by_label("Token").fill("wröng", submit=True)
    ui.get_by_label("Token").fill(TOKEN, submit=True)
    expect(ui.get_by_text("No runs yet")).to_be_visible()
    light = ui.evaluate("getComputedStyle(document.body).backgroundColor")
    ui.get_by_role("button", name="light and dark").click()
    ui.reload()
    assert ui.evaluate("getComputedStyle(document.body).backgroundColor") != light
    visit(ui, service, "traces/absent")
    expect(ui.get_by_role("alert")).to_contain_text('no trace "absent"')
    visit(ui, service, "runs")
    service.process.terminate()
    expect(ui.get_by_role("alert")).to_contain_text("The service does not answer")
