import re

from helpers import html, raises

from touchline import ExpectationError, InvalidArgumentError, NotFoundError, TimeoutError, expect


def expect_waits_for_the_condition(page):
    page.goto(
        html("""<p id=s>Saving</p><i id=spin>…</i><ul id=list></ul><button id=b disabled>Next</button><script>
        later = () => setTimeout(() => { s.textContent = ' All\\n saved '; spin.remove(); b.disabled = false; b.focus();
          list.innerHTML = '<li>one<li>two'; document.title = 'Done'; history.pushState(0, '', '/done?n=1') }, 150)</script>""")
    )
    page.evaluate("later()")
    expect(page.locator("#s")).to_have_text("All saved")
    expect(page.locator("#s")).to_contain_text("SAVED", ignore_case=True)
    expect(page.locator("li")).to_have_text(["one", re.compile("^t")])
    expect(page.locator("li")).to_have_count(2)
    expect(page.locator("#spin")).to_be_hidden()
    expect(page.locator("#spin")).not_to_be_attached()
    expect(page.locator("#b")).to_be_enabled()
    expect(page.locator("#b")).to_be_focused()
    expect(page).to_have_title("Done")
    expect(page).to_have_url("/done?n=1")
    page.wait_for_url(re.compile(r"/done\?n=\d$"))
    page.locator("#spin").wait_for(state="detached")


def every_assertion_holds_or_fails_as_it_should(page):
    page.goto(
        html(
            """<title>T</title><input id=a class="x y" value="a  b" readonly><input id=c type=checkbox checked disabled><p>Hi</p>"""
        )
    )
    field, box, text = page.locator("#a"), page.locator("#c"), page.locator("p")
    expect(field).to_be_visible()
    expect(field).to_be_attached()
    expect(field).to_have_value("a  b")
    expect(field).to_have_attribute("readonly")
    expect(field).to_have_attribute("id", "a")
    expect(field).to_have_class(re.compile(r"\by\b"))
    expect(field).not_to_be_editable()
    expect(field).not_to_be_hidden()
    expect(field).not_to_be_disabled()
    expect(box).to_be_checked()
    expect(box).to_be_disabled()
    expect(text).not_to_have_text("H")
    expect(page).not_to_have_title("t")
    with raises(ExpectationError, '"a  b"'):
        expect(field).to_have_value("a b", timeout=20)
    with raises(ExpectationError, '"x y"'):
        expect(field).to_have_class("x", timeout=20)
    with raises(ExpectationError, "not checked"):
        expect(box).to_be_checked(checked=False, timeout=20)
    with raises(ExpectationError, "not visible"):
        expect(field).not_to_be_visible(timeout=20)
    with raises(ExpectationError, '["Hi"]'):
        expect(text).to_have_text(["Hi", "Ho"], timeout=20)
    with raises(ExpectationError, "URL"):
        expect(page).to_have_url("/other", timeout=20)


def an_opposite_needs_something_to_judge(page):
    page.goto(html("<p>Hi</p>"))
    with raises(ExpectationError, "nothing matches"):
        expect(page.locator("#missing")).not_to_have_text("Error", timeout=20)
    with raises(ExpectationError, "no checkbox"):
        expect(page.locator("p")).not_to_be_checked(timeout=20)
    with raises(InvalidArgumentError, "cannot be used"):
        expect(page.locator("p")).not_to_have_text(re.compile(r"[\w-]{1,99999999}x"))


def a_pattern_means_the_same_to_an_assertion_and_to_a_locator(page):
    page.goto(html("<pre>café [x] a&lt;b &amp;\nERROR ٣</pre>"))
    for source in [r"^caf\W \[", r"a\<b", r"caf\b", r"[x[]x", r"[&~]", r"ERROR \D", r"(?=E)\w{5}"]:
        assert page.get_by_text(re.compile(source)).count() == 1
        expect(page.locator("pre")).to_have_text(re.compile(source))
    for source in [r"^\w+ \[", r"\d", r"^ERROR"]:
        assert page.get_by_text(re.compile(source)).count() == 0
        expect(page.locator("pre")).not_to_have_text(re.compile(source))
    expect(page.get_by_text(re.compile("^ERROR", re.MULTILINE))).to_have_text(re.compile("&$", re.MULTILINE))
    page.goto(html("<textarea>ok\nERROR</textarea>"))
    expect(page.locator("textarea")).to_have_value(re.compile("ok.ERROR", re.DOTALL))
    expect(page.locator("textarea")).not_to_have_value(re.compile("ok.ERROR"))


def styling_and_spelling_do_not_let_an_opposite_pass(page):
    page.goto(html("<p style='text-transform:uppercase'>Error <i hidden>later</i>"))
    expect(page.locator("p")).to_have_text("Error")
    expect(page.locator("p")).to_have_text(["ERROR"])
    expect(page.locator("p")).not_to_contain_text("later")
    with raises(ExpectationError, "ERROR"):
        expect(page.locator("p")).not_to_contain_text("Error", timeout=20)
    assert page.locator("p").text_content() == "Error later"
    page.goto("/a b/é")
    expect(page).to_have_url("/a b/é")
    page.goto("/")
    expect(page).to_have_url(page.evaluate("location.origin"))


def what_is_behind_a_modal_dialog_has_not_gone(page):
    page.goto(html("<li>Bob <button onclick=ask.showModal()>Delete</button></li><dialog id=ask><button>Yes</button>"))
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("button")).to_have_count(1)
    expect(page.get_by_role("alert")).to_have_count(0)
    with raises(ExpectationError, "behind a modal"):
        expect(page.get_by_role("listitem").filter(has_text="Bob")).to_have_count(0, timeout=20)
    with raises(ExpectationError, "behind a modal"):
        expect(page.get_by_role("button", name="Delete")).to_be_hidden(timeout=20)
    with raises(NotFoundError, "only behind it"):
        page.get_by_role("button", name="Delete").click(timeout=20)


def a_url_may_have_wildcards(page):
    page.goto("/wizard?step=1")
    page.wait_for_load_state()
    page.wait_for_load_state("domcontentloaded")
    page.wait_for_url("**/wizard?step=1")
    expect(page).to_have_url("/wizard*")
    expect(page).not_to_have_url("**/wizard")


def a_failure_gives_expected_actual_and_the_wait_log(page):
    page.goto(html("<p id=s>Queued</p>"))
    page.evaluate("setTimeout(() => s.textContent = 'Failed', 400)")
    with raises(ExpectationError, "the order goes out") as caught:
        expect(page.locator("p"), "the order goes out").to_have_text("Sent", timeout=1500)
    error = caught.value
    assert [error.expected, error.actual, error.reason] == ['text "Sent"', '"Failed"', "TIMEOUT"]
    assert 'Expected: text "Sent"\nActual:   "Failed"' in str(error)
    assert '"Failed"' in error.log[len(error.log) - 1]


def a_default_timeout_holds_for_every_wait(page, client):
    with client.browser("chromium", timeout=70) as other:
        with raises(TimeoutError, "70ms"):
            other.wait_for_function("false")
        other.set_default_timeout(30)
        with raises(TimeoutError, "30ms"):
            other.locator("p").wait_for()
        with raises(TimeoutError, "50ms"):
            expect(other).to_have_title("never", timeout=50)


def a_password_stays_out_of_a_failure(page):
    page.goto(html("<input type=password>"))
    page.locator("input").fill("hunter2!")
    with raises(ExpectationError, "•••") as caught:
        expect(page.locator("input")).to_have_value("hunter3!", timeout=20)
    assert "hunter" not in str(caught.value)


def so_does_a_value_that_was_marked_secret(page):
    page.goto(html("<input oninput='echo.textContent = this.value'><pre id=echo></pre>"))
    page.locator("input").fill("4821", secret=True)
    with raises(ExpectationError, "•••") as short:
        expect(page.locator("input")).not_to_have_value(re.compile("48[2]1"), timeout=20)
    assert "48" not in str(short.value)
    page.locator("input").fill("open  sesame", secret=True)
    with raises(ExpectationError, "•••") as echoed:
        expect(page.locator("#echo")).to_have_text("other", timeout=20)
    assert "sesame" not in str(echoed.value)
