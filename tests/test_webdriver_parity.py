"""A client sees the same through the endpoint as it does from the driver itself."""

import os

import pytest
from hubs import direct_options, driving, hub_url, options_for
from rig import driver_program
from selenium.common import exceptions
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.remote.file_detector import UselessFileDetector
from selenium.webdriver.support import expected_conditions as until
from selenium.webdriver.support.relative_locator import locate_with
from selenium.webdriver.support.ui import Select, WebDriverWait
from tracing import page_of
from webdrivers import serving_driver

PAGE = """<title>Parity</title><h1>שלום 😀</h1>
<input id=name><input id=file type=file><select id=size><option>S<option>M</select>
<button id=ask onclick="out.value = confirm('Sure?')">Ask</button>
<button id=tell onclick="out.value = prompt('Who?')">Tell</button>
<button id=hidden hidden>Hidden</button><a id=link target=_blank href="/wizard?step=7">Open</a>
<button id=script onclick="window.open('/wizard?step=7')">Open</button>
<div id=pad style="width: 200px; height: 60px; background: silver">pad</div><output id=out></output>
<iframe srcdoc="<p id=inner>inside</p><iframe srcdoc='<p id=inner>deeper</p>'></iframe>"></iframe><div id=host></div>
<div style="position: relative"><button id=covered>Covered</button><div style="position: absolute; inset: 0"></div></div>
<script>
window.seen = [];
for (const type of ['mousedown', 'mouseup', 'dblclick', 'contextmenu']) pad.addEventListener(type, event => {
  event.preventDefault();
  seen.push(type);
});
host.attachShadow({mode: 'open'}).innerHTML = '<b>shadowed</b>';
</script>"""
WORKER = "new Worker(URL.createObjectURL(new Blob(['postMessage(7)']))).onmessage = event => arguments[0](event.data)"
PAGE_GLOBALS = "return [Object.getOwnPropertyNames(window).filter(name => !/^ret_nodes|cdc_/.test(name)).sort(), String(alert), String(setTimeout), String(fetch), String(addEventListener)]"


def outcome(attempt):
    try:
        return attempt()
    except exceptions.WebDriverException as error:
        return type(error).__name__


def tour(driver, site, file):
    def find(css):
        return driver.find_element(By.CSS_SELECTOR, css)

    wait = WebDriverWait(driver, 30, 0.05)
    yield sorted(set(driver.capabilities) - {"se:cdp", "se:cdpVersion"}), driver.capabilities["unhandledPromptBehavior"]
    driver.get(page_of(site, PAGE))
    yield driver.title, find("h1").text, find("#hidden").is_displayed(), find("#name").rect["width"]
    yield driver.execute_script(PAGE_GLOBALS)

    find("#name").send_keys("Zoë's", Keys.BACKSPACE, '"')
    Select(find("#size")).select_by_visible_text("M")
    yield (
        find("#name").get_attribute("value"),
        find("#size").get_property("value"),
        driver.switch_to.active_element.tag_name,
    )
    yield find("#host").shadow_root.find_element(By.CSS_SELECTOR, "b").text
    yield driver.find_element(locate_with(By.TAG_NAME, "button").to_right_of(find("#ask"))).text

    driver.switch_to.frame(find("iframe"))
    yield find("#inner").text
    driver.switch_to.frame(0)
    yield find("#inner").text
    driver.switch_to.parent_frame()
    yield find("#inner").text
    driver.switch_to.default_content()

    find("#ask").click()
    yield wait.until(until.alert_is_present()).text
    driver.switch_to.alert.accept()
    yield find("#out").text
    find("#tell").click()
    wait.until(until.alert_is_present()).send_keys("Ada")
    driver.switch_to.alert.accept()
    yield find("#out").text
    find("#ask").click()
    wait.until(until.alert_is_present())
    yield outcome(lambda: driver.title), outcome(lambda: driver.switch_to.alert.text), find("#out").text

    driver.add_cookie({"name": "a-b", "value": "c%20d"})
    yield driver.get_cookie("a-b")["value"], driver.get_cookie("none")
    driver.delete_all_cookies()
    yield driver.get_cookies()

    pad = find("#pad")
    ActionChains(driver, 0).click_and_hold(pad).move_by_offset(20, 5).release().context_click(pad).perform()
    ActionChains(driver, 0).click(find("#name")).key_down(Keys.SHIFT).send_keys("ab").key_up(Keys.SHIFT).perform()
    yield driver.execute_script("return seen"), find("#name").get_attribute("value")

    find("#file").send_keys(str(file))
    read = "const [file] = arguments[0].files; file.text().then(text => arguments[1]([file.name, text]))"
    yield driver.execute_async_script(read, find("#file"))

    first = driver.current_window_handle
    for opener in ("#link", "#script"):
        find(opener).click()
        wait.until(until.number_of_windows_to_be(2))
        driver.switch_to.window(next(handle for handle in driver.window_handles if handle != first))
        yield wait.until(until.title_is("Step 7"))
        driver.close()
        yield outcome(lambda: driver.title)
        driver.switch_to.window(first)
    yield driver.execute_async_script(WORKER)
    yield len(driver.window_handles), driver.get_screenshot_as_png()[:4]

    stale = find("h1")
    driver.refresh()
    driver.set_script_timeout(0.1)
    for attempt in [
        lambda: stale.text,
        lambda: find("#none"),
        lambda: find("]["),
        lambda: find("#hidden").click(),
        lambda: find("#covered").click(),
        lambda: driver.switch_to.frame(9),
        lambda: driver.switch_to.window("none"),
        lambda: driver.execute_script("throw new Error('no')"),
        lambda: driver.execute_async_script(""),
        lambda: driver.get("no url"),
        lambda: ActionChains(driver, 0).move_by_offset(-9999, 0).perform(),
        lambda: driver.execute_script("return [1.5, 2 ** 53, null, {a: ['\\u0000é']}]"),
    ]:
        yield outcome(attempt)
    driver.command_executor.add_command("unheard", "GET", "/session/$sessionId/vendor/unheard")
    yield outcome(lambda: driver.execute("unheard"))


@pytest.mark.parametrize(("platform", "program"), [("chromium", "chromedriver"), ("firefox", "geckodriver")])
def test_a_broad_scenario_gives_the_same_results(platform, program, full_browser, service, site, tmp_path):
    file = tmp_path / "Größe & Gewicht.txt"
    file.write_text("twelve kilos")
    options = direct_options(platform)
    command = os.environ.get(f"TOUCHLINE_{program.upper()}") or driver_program(program)
    own_port = ["--websocket-port=0"] if platform == "firefox" else []
    with serving_driver(command, *own_port) as port, driving(f"http://127.0.0.1:{port}", options) as driver:
        # A driver takes no upload. It reads the file where it is.
        driver.file_detector = UselessFileDetector()
        direct = list(tour(driver, site, file))
    assert ["Größe & Gewicht.txt", "twelve kilos"] in direct and "StaleElementReferenceException" in direct
    for trace in ("actions", "full"):
        with driving(hub_url(service), options_for(platform, trace=trace)) as driver:
            assert list(tour(driver, site, file)) == direct


@pytest.mark.parametrize("platform", ["chromium", "firefox", "webkit"])
@pytest.mark.parametrize(
    ("behaviour", "expected"),
    [
        ("accept", ["Parity", "NoAlertPresentException", "true"]),
        ("ignore", ["UnexpectedAlertPresentException", "Sure?", "UnexpectedAlertPresentException"]),
        (None, ["UnexpectedAlertPresentException", "NoAlertPresentException", "false"]),
    ],
)
def test_a_full_trace_leaves_a_dialog_to_the_client(platform, behaviour, expected, service, site):
    options = options_for(platform, trace="full")
    if behaviour:
        options.unhandled_prompt_behavior = behaviour
    with driving(hub_url(service), options) as driver:
        driver.get(page_of(site, PAGE))
        driver.execute_script("setTimeout(() => ask.click(), 200)")
        WebDriverWait(driver, 30, 0.05).until(until.alert_is_present())
        # Each of these is followed by a chance for the recorder to look.
        assert {driver.switch_to.alert.text for _ in range(40)} == {"Sure?"}
        attempts = [
            lambda: driver.title,
            lambda: driver.switch_to.alert.text,
            lambda: driver.find_element(By.ID, "out").text,
        ]
        assert [outcome(attempt) for attempt in attempts] == expected


def test_a_popup_waits_for_the_preload_script_of_a_bidi_client(full_browser, service, site):
    options = options_for("chromium", trace="full")
    options.enable_bidi = True
    with driving(hub_url(service), options) as driver:
        driver.script.pin("() => { window.pinned = true }")
        driver.get(site)
        told = page_of(site, "<script>opener.heard.push(window.pinned)</script>")
        # Letting one go too early is a race, so it takes many to show.
        for _ in range(6):
            driver.execute_script("heard = []; popups = Array.from(Array(4), () => open(arguments[0]))", told)
            WebDriverWait(driver, 30, 0.05).until(lambda _: driver.execute_script("return heard.length") == 4)
            assert driver.execute_script("popups.forEach(popup => popup.close()); return heard") == [True] * 4
