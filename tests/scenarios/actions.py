from helpers import html, needs, raises, write

from touchline import AmbiguousError, InvalidArgumentError, NoEffectError, NotActionableError, NotFoundError, expect


def a_form_is_filled_in(page):
    page.goto(
        html("""<form><label>Name <input name=name value=old></label><label>Code <input name=code value=A></label>
        <label>Size <select name=size multiple><option value=s>Small<option value=m>Medium<option value=l>Large</select></label>
        <label id=gift><input type=checkbox name=gift> Gift</label><label><input type=checkbox name=news checked> News</label>
        <input name=note value=x></form><output></output>
        <script>onkeyup = () => document.querySelector('output').value = new URLSearchParams(new FormData(document.forms[0]))</script>""")
    )
    page.get_by_label("Name").fill("Ada")
    page.get_by_label("Code").press_sequentially("bc")
    page.keyboard.type("d")
    page.keyboard.press("Backspace", count=2)
    page.get_by_label("Size").select_option(["Small", "l"])
    page.get_by_label("Gift").check()
    page.get_by_label("News").uncheck()
    page.locator("[name=note]").clear()
    assert [page.locator("#gift").is_checked(), page.get_by_label("News").is_checked()] == [True, False]
    assert page.get_by_label("Name").is_editable() and page.get_by_label("Name").is_enabled()
    page.get_by_label("Name").press("Enter")
    assert page.locator("output").text() == "name=Ada&code=Ab&size=s&size=l&gift=on&note="


def an_option_is_chosen_by_label_value_or_index(page):
    page.goto(html("<select><option value=0>1<option value=1>2<option value=2>0</select>"))
    choice = page.locator("select")
    choice.select_option(value="1")
    assert choice.input_value() == "1"
    choice.select_option(label="0")
    assert choice.input_value() == "2"
    choice.select_option(index=0)
    assert choice.input_value() == "0"
    with raises(NotFoundError, "of index"):
        choice.select_option(index=3)
    with raises(TypeError, "one of"):
        choice.select_option(label="1", value="1")


def the_pointer_goes_where_it_is_sent(page):
    page.goto(
        html("""<body style="margin:0"><div id=pad style="width:200px;height:100px"></div><script>seen = [];
        for (const type of ['click', 'dblclick', 'contextmenu'])
          pad.addEventListener(type, e => seen.push([type, e.x, e.y, e.shiftKey].join()));
        pad.onmousemove = e => at = [e.x, e.y]</script>""")
    )
    pad = page.locator("#pad")
    assert pad.bounding_box().width == 200
    pad.click(position=(10, 20), modifiers=["Shift"])
    page.mouse.click(30, 40)
    assert page.evaluate("seen.splice(0)") == ["click,10,20,true", "click,30,40,false"]
    pad.dblclick()
    assert page.evaluate("seen.pop()") == "dblclick,100,50,false"
    pad.hover(position=(7, 8))
    assert page.evaluate("at") == [7, 8]
    page.mouse.move(9, 10)
    page.wait_for_function("at[0] == 9")


def the_right_button_asks_for_a_menu(page):
    needs(page, "mouse_buttons")
    page.goto(html("""<body style="margin:0"><div oncontextmenu="seen = [event.x, event.y]">Pad</div>"""))
    page.get_by_text("Pad").click(button="right", position={"x": 5, "y": 6})
    assert page.evaluate("seen") == [5, 6]


def a_card_is_dropped(page):
    needs(page, "drop")
    page.goto(
        html("""<p id=card draggable=true>Card<p id=bin ondragover="return false" ondrop="innerText='Dropped'">Bin""")
    )
    page.locator("#card").drag_to(page.locator("#bin"))
    expect(page.locator("#bin")).to_have_text("Dropped")


def things_are_dragged_and_scrolled(page):
    page.goto(
        html("""<body style="margin:0"><input type=range value=0 style="display:block;margin:0;width:200px;height:20px">
        <div id=box style="height:50px;overflow:auto"><p style="height:500px">Long</div><p style="margin-top:3000px">End""")
    )
    page.mouse.drag((8, 10), (199, 10))
    expect(page.get_by_role("slider")).to_have_value("100")
    page.locator("#box").scroll("down", distance=120)
    page.mouse.scroll("down", distance=300)
    assert page.evaluate("[box.scrollTop, scrollY]") == [120, 300]
    page.get_by_text("End").scroll_into_view_if_needed()
    assert page.evaluate("scrollY") > 2000


def an_action_that_cannot_land_says_why(page):
    page.goto(
        html("""<input oninput="this.value = ''"><p>Text</p><p style="position:relative"><button>Pay</button>
        <span id=veil style="position:absolute;inset:0"></span>""")
    )
    with raises(NotActionableError, "veil") as covered:
        page.get_by_role("button").click(timeout=100)
    assert not covered.value.input_sent
    with raises(NoEffectError, "input") as refused:
        page.locator("input").fill("x")
    assert refused.value.input_sent
    with raises(NotActionableError, "not a field"):
        page.get_by_text("Text").input_value()
    with raises(NotActionableError, "not a checkbox"):
        page.get_by_role("button").is_checked()


def a_refused_action_leaves_the_focus_and_the_scroll_position_alone(page):
    page.goto(html("<p style='height:2000px'></p><input id=a maxlength=2><input id=b><input id=c type=number>"))
    with raises(NoEffectError, "at most 2"):
        page.locator("#a").fill("abc")
    with raises(InvalidArgumentError, "single line"):
        page.locator("#b").fill("a\nb")
    with raises(InvalidArgumentError, "a number"):
        page.locator("#c").fill("abc")
    page.evaluate("document.body.insertAdjacentHTML('afterbegin', '<iframe srcdoc=\"<input id=b>\"></iframe>')")
    expect(page.locator("#b")).to_have_count(2)
    with raises(AmbiguousError, "2 elements"):
        page.locator("#b").fill("x")
    with raises(AmbiguousError, "2 elements"):
        page.locator("#b").click()
    assert page.evaluate("[document.activeElement.localName, scrollY]") == ["body", 0]


def an_action_reports_changes_only_when_asked(page):
    page.goto(html("""<button onclick="setTimeout(() => document.body.append(' Saved'), 200)">Save</button>"""))
    page.snapshot()
    assert '+ text "Saved"' in page.get_by_role("button").click(observe=True).changes.text
    assert page.get_by_role("button").click().changes is None


def the_call_after_a_click_goes_to_the_page_that_it_leads_to(page):
    for way in ["link", "form", "script"]:
        page.goto("/wizard?step=1")
        page.get_by_text(way).click()
        assert page.locator("h1").text() == "Step 2"
        page.get_by_text(way).click()
        page.get_by_label("Answer").fill("kept")
        page.get_by_label("Answer").press("Enter")
        assert page.title() == "Step 4 after kept"
        page.get_by_text(way).click()
        assert "step=5" in page.url


def files_are_uploaded_from_disk_and_from_memory(page, folder):
    page.goto(html("<input type=file multiple id=files><button onclick=files.click()>Choose</button>"))
    contents = "Promise.all([...files.files].map(async file => [file.name, file.size, (await file.text()).slice(-3)]))"
    large = write(folder + "/größe.txt", "x" * 600000 + "end")
    page.locator("input").set_input_files([large, {"name": "note.txt", "buffer": b"abc"}])
    assert page.evaluate(contents) == [["größe.txt", 600003, "end"], ["note.txt", 3, "abc"]]
    page.get_by_text("Choose").last.click()
    page.choose_files({"name": "empty", "buffer": b""})
    assert page.evaluate(contents) == [["empty", 0, ""]]


def an_element_is_given_the_keyboard(page):
    page.goto(html("<input id=one><input id=two><p>Text</p>"))
    page.locator("#two").focus()
    page.keyboard.type("b")
    assert page.evaluate("[one.value, two.value]") == ["", "b"]
    with raises(NotActionableError, "focus"):
        page.get_by_text("Text").focus(timeout=100)


def a_drag_holds_the_button_that_is_named(page):
    needs(page, "mouse_buttons")
    page.goto(
        html("""<body style="margin:0" oncontextmenu="return false"><p style="margin:0;height:200px" id=pad
        onpointermove="if (event.buttons) pad.textContent = ['', 'left', 'right', '', 'middle'][event.buttons]">None""")
    )
    page.mouse.drag((10, 10), (150, 100), button="right")
    expect(page.locator("#pad")).to_have_text("right")


def a_box_is_set_and_a_double_click_holds_its_keys(page):
    page.goto(
        html("""<input type=checkbox onchange="go.disabled = !this.checked">
        <button id=go disabled ondblclick="this.textContent = event.shiftKey">Go</button><button hidden>Go</button>""")
    )
    go = page.locator("button", visible=True)
    assert go.is_disabled()
    page.get_by_role("checkbox").set_checked(True)
    go.dblclick(modifiers=["Shift"])
    page.keyboard.press("Tab", timeout=5000)
    assert [go.text(), page.locator("button", has_not_text="Go").count()] == ["true", 1]
