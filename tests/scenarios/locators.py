import re

from helpers import html, raises

from touchline import AmbiguousError, InvalidSelectorError, NotFoundError, StaleRefError, expect


def get_by_matches_a_part_in_any_case_unless_exact(page):
    page.goto(
        html("""<button>Save draft</button><button>Save</button><label>Email address <input id=mail></label>
        <input placeholder="Search the shop" id=search><p data-testid=total>Total: 12</p><h2>Shop</h2><h3>Shop</h3>""")
    )
    assert page.get_by_role("button", name="save").count() == 2
    assert page.get_by_role("button", name="Save", exact=True).text() == "Save"
    assert page.get_by_role("button", name="save", exact=True).count() == 0
    assert page.get_by_role("heading", level=3).html() == "<h3>Shop</h3>"
    assert page.get_by_label("email").get_attribute("id") == "mail"
    assert page.get_by_placeholder("SHOP").get_attribute("id") == "search"
    assert page.get_by_text("total").get_attribute("title") is None
    assert page.get_by_text("Total", exact=True).count() == 0
    assert page.get_by_test_id("total").inner_text() == "Total: 12"


def patterns_are_searched_for(page):
    page.goto(html("<button>Order <b>17</b></button><button>order now</button><a href=/a>a/b</a>"))
    assert page.get_by_role("button", name=re.compile(r"^Order \d+$")).count() == 1
    assert page.get_by_role("button", name=re.compile("^order", re.IGNORECASE)).count() == 2
    assert page.get_by_text(re.compile(r"^Order \d")).text() == "Order 17"
    assert page.locator("button").filter(has_text=re.compile(r"^(?!Order)")).text() == "order now"
    expect(page.get_by_role("link")).to_have_text(re.compile("a/b"))


def a_text_stays_text_whatever_it_holds(page):
    page.goto(html("<button></button><label><span></span><input></label><i></i>"))
    for text in ['say "hi" >> nth=0', "it's `${1}` \\ ]", "e12", "/a|b/", "مرحبا 世界 🙂", "role=link"]:
        page.evaluate("t => { for (const e of document.querySelectorAll('button, span')) e.textContent = t }", text)
        page.locator("i").evaluate("(i, id) => { i.dataset.testid = id }", text)
        page.get_by_role("button", name=text, exact=True).click()
        page.get_by_label(text).fill(text)
        assert page.locator("input").input_value() == text
        assert page.get_by_text(text, exact=True).count() == 2
        assert page.get_by_test_id(text).count() == 1


def locators_chain_and_filter_in_the_order_written(page):
    page.goto(
        html("""<ul><li>red apple <b>new</b> <button>Buy</button><li>green apple <button disabled>Buy</button>
        <li>red pepper <b>hot</b> <b>new</b><li hidden>red herring</ul><button>Buy</button>""")
    )
    rows = page.locator("li")
    assert rows.count() == 4
    assert rows.get_by_role("button").count() == 2
    assert rows.filter(has_text="RED").filter(has_text="apple").count() == 1
    assert rows.filter(has_not_text="red").text() == "green apple Buy"
    assert rows.filter(has=page.get_by_role("button", disabled=True)).text() == "green apple Buy"
    assert rows.filter(has_not=page.locator("button"), visible=True).text() == "red pepper hot new"
    assert rows.filter(has=page.locator("b").first.filter(has_text="hot")).count() == 1
    assert rows.filter(has_text="red").nth(1).locator("b").all_inner_texts() == ["hot", "new"]
    assert rows.nth(1).filter(has_text="red").count() == 0
    assert rows.nth(9).count() == 0
    assert page.locator("li", has_text="pepper").locator("b").last.text() == "new"
    assert [row.is_visible() for row in rows.all()] == [True, True, True, False]
    assert rows.last.is_hidden()


def has_looks_in_each_match_by_itself(page):
    page.goto(
        html("""<li>Apple</li><li><span>Pear</span></li><div id=o><section><div id=i><b></b></div></section></div>
        <div id=f><iframe srcdoc="<button>In</button>"></iframe></div><p>One</p><p>Two</p><hr>""")
    )
    assert page.locator("li").filter(has=page.get_by_text("Apple")).all_inner_texts() == ["Apple"]
    assert page.locator("li").filter(has_not=page.get_by_text("Apple")).all_inner_texts() == ["Pear"]
    assert page.locator("div").filter(has=page.locator("section").locator("b")).get_attribute("id") == "o"
    assert page.locator("div").filter(has=page.locator("b")).count() == 2
    assert page.locator("div").filter(has=page.get_by_role("button")).get_attribute("id") == "f"
    assert page.locator("p").filter(has=page.locator("xpath=following-sibling::p")).text() == "One"
    assert [page.get_by_text('"Pear"').count(), page.locator('text="Pear"').count()] == [0, 1]


def a_frame_can_be_named(page):
    page.goto(
        html(
            """<button>Top</button><iframe id=a srcdoc="<button>A</button>"></iframe><iframe id=b srcdoc="<button>B</button>"></iframe>"""
        )
    )
    assert page.get_by_role("button").all_inner_texts() == ["Top", "A", "B"]
    assert page.get_by_role("button").filter(has_not_text="a").all_inner_texts() == ["Top", "B"]
    assert page.frame_locator("#b").get_by_role("button").first.text() == "B"


def a_list_longer_than_a_page_is_read_whole(page):
    page.goto(html("<body><script>for (let i = 0; i < 1005; i++) document.write(`<p>${i}`)</script>"))
    texts = page.locator("p").all_inner_texts()
    assert [len(texts), texts[1004]] == [1005, "1004"]


def a_snapshot_gives_refs_that_go_stale(page):
    page.goto(html("<h1>Shop</h1><button onclick='this.remove()'>Buy</button>"))
    assert page.snapshot(max_chars=0).text == '- heading "Shop"\n- button "Buy" [ref=e1]'
    assert page.locator("h1").snapshot().text == '- heading "Shop"'
    page.locator("e1").click()
    assert "gone: e1" in page.changes().text
    with raises(StaleRefError, "e1"):
        page.locator("e1").click()


def each_reason_is_a_class(page):
    page.goto(html("<button>Save</button><button>Save</button>"))
    with raises(AmbiguousError, "2 elements") as caught:
        page.get_by_text("Save").click()
    assert [caught.value.reason, caught.value.input_sent, caught.value.metadata["count"]] == ["AMBIGUOUS", False, "2"]
    with raises(NotFoundError, "Near matches"):
        page.get_by_role("button", name="Safe").first.click(timeout=50)
    with raises(InvalidSelectorError, "the closest is button"):
        page.get_by_role("buton").count()


def a_box_in_a_frame_is_where_the_mouse_finds_it(page):
    inner = "<button style=position:absolute;left:10px;top:20px onclick=this.remove()>Inner</button>"
    page.goto(html("<iframe style='position:absolute;left:300px;top:200px;border:0' srcdoc='" + inner + "'></iframe>"))
    box = page.get_by_text("Inner").bounding_box()
    assert [box.x, box.y] == [310, 220]
    page.mouse.click(box.x + 5, box.y + 5)
    assert page.get_by_text("Inner").count() == 0


def a_pages_controls_are_listed_with_their_selectors(page):
    page.goto(
        html("""<button data-testid=pay id="1 a">Pay</button><ul><li><a href=#1>One</a><li><a href=#2>Two</a></ul>
        <input type=password value=hunter2><p>Text</p><button style="margin-top:5000px">Far</button>""")
    )
    listed = page.selectors()
    assert listed[0].selectors[0].selector == "testid=pay"
    assert page.locator(listed[0].selectors[1].selector).text() == "Pay"
    assert page.locator(listed[2].selectors[0].selector).text() == "Two"
    assert listed[2].element.markup.attributes["href"] == "#2"
    assert [listed[3].element.markup.value, listed[3].element.markup.attributes["value"]] == ["•••", "•••"]
    assert [listed[3].in_viewport, listed[4].in_viewport] == [True, False]
    own = page.get_by_text("Text").selectors()
    assert own[0].selector == "p"
