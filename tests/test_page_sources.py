"""Page sources that a simulated device hands to the real Appium, checked with lxml's XPath."""

import os
from pathlib import Path
from xml.sax.saxutils import quoteattr

import pytest
from farming import each_platform, on_android
from lxml import etree

from touchline import InternalError, InvalidArgumentError, LimitExceededError, v1

# Other people's captures, which the project does not hold.
CAPTURES = sorted(Path(folder).glob("*.xml")) if (folder := os.environ.get("TEST_PAGE_SOURCES")) else []
AWKWARD = [
    "שלום עולם",
    "مرحبا \u200f(1)",
    'a "b"',
    "it's",
    '"it\'s"',
    "back\\slash\\",
    "`tick`",
    "two\nlines",
    "🌱 <&>",
]
IOS_CONTROLS = {"Button", "Cell", "Link", "Switch", "TextField", "SecureTextField", "SearchField", "Slider", "Icon"}


def screen(platform, labels):
    """Buttons of 30 units, ten to a row of a list."""

    def node(kind, box, inner="", label=None, **flags):
        x, y, width, height = box
        if platform == "ios":
            tag = "XCUIElementType" + {"app": "Application", "list": "Table", "row": "Other", "button": "Button"}[kind]
            facts = {"type": tag, "name": label, "label": label, "x": x, "y": y, "width": width, "height": height}
            facts |= {"enabled": "true", "visible": "true"}
        else:
            tag = (
                "android.widget."
                + {"app": "FrameLayout", "list": "ScrollView", "row": "LinearLayout", "button": "Button"}[kind]
            )
            facts = {
                "class": tag,
                "package": "a.b",
                "text": label,
                "bounds": f"[{x},{y}][{x + width},{y + height}]",
                **flags,
            }
        attributes = " ".join(f"{name}={quoteattr(str(value))}" for name, value in facts.items() if value is not None)
        return f"<{tag} {attributes}>{inner}</{tag}>"

    def row(number):
        own = enumerate(labels[number * 10 : number * 10 + 10])
        buttons = (
            node("button", (30 * place, 30 * number, 30, 30), label=label, clickable="true") for place, label in own
        )
        return node("row", (0, 30 * number, 300, 30), "".join(buttons))

    whole = (0, 0, 390, 844)
    app = node("app", whole, node("list", whole, "".join(map(row, range(-(-len(labels) // 10)))), scrollable="true"))
    return app if platform == "ios" else f'<hierarchy width="390" height="844">{app}</hierarchy>'


def parse(source):
    """As the device searches it, which on iOS is without Appium's wrapper."""
    root = etree.fromstring(source, etree.XMLParser(huge_tree=True))
    return etree.fromstring(etree.tostring(root[0])) if root.tag == "AppiumAUT" else root


def box_of(node):
    if "bounds" not in node.attrib:
        return tuple(float(node.get(side, 0)) for side in ("x", "y", "width", "height"))
    left, top, right, bottom = map(float, node.get("bounds").replace("][", ",").strip("[]").split(","))
    return left, top, max(0, right - left), max(0, bottom - top)


def plain(text):
    return " ".join((text or "").split())


def labelled_controls(root):
    """By the platforms' own attributes, and with none of the product's rules."""
    for node in root.iter():
        is_control = "true" in map(node.get, ("clickable", "long-clickable", "checkable"))
        is_control |= node.tag.removeprefix("XCUIElementType") in IOS_CONTROLS
        label = plain(node.get("content-desc") or node.get("label") or node.get("text"))
        # The arrow at the end of a row of iOS passes for a button, which is never enabled.
        is_control &= (label, node.get("enabled")) != ("chevron", "false")
        if is_control and label and node.get("password") != "true" and all(box_of(node)[2:]):
            yield node, label


def check_xpaths(phone, root):
    """Gives the elements by their nodes."""
    found = {}
    for each in phone.selectors(containers=True):
        [path] = [selector.selector for selector in each.selectors if selector.strategy == "xpath"]
        matches, bounds = root.getroottree().xpath(path), each.element.bounds
        assert len(matches) == 1 and matches[0] not in found, path
        assert box_of(matches[0]) == (bounds.x, bounds.y, bounds.width, bounds.height), path
        found[matches[0]] = each.element
    assert list(found) == [node for node in root.iter() if node in found]
    return found


@pytest.mark.parametrize(
    ("platform", "file"), [("ios" if file.name.startswith("ios") else "android", file) for file in CAPTURES], ids=str
)
def test_a_captured_source(phone, handset, file):
    handset.serve_source(file.read_bytes())
    root = parse(file.read_bytes())
    snapshot, elements = phone.snapshot(max_chars=0).text, check_xpaths(phone, root)
    controls = list(labelled_controls(root))
    lacking = [label for node, label in controls if node not in elements or elements[node].ref not in snapshot]
    assert elements and lacking == []
    for node, label in controls:
        assert label[:40] in plain(elements[node].name + " " + elements[node].line)


@each_platform
def test_each_selector_finds_a_text_in_any_script_with_any_quotes(phone, handset, platform):
    source = screen(platform, [*AWKWARD, "twin", "twin"])
    handset.serve_source(source)
    root = parse(source)
    elements = check_xpaths(phone, root)
    assert [elements[node].name for node, _ in labelled_controls(root)] == [*map(plain, AWKWARD), "twin", "twin"]
    strategies = set()
    for each in phone.selectors()[1:]:
        strategies |= {selector.strategy for selector in each.selectors}
        for selector in each.selectors:
            assert phone.locator(selector.selector).bounding_box() == each.element.bounds, selector
        assert (len(each.selectors) == 1) == (each.element.name == "twin")
    own = {"android": {"uiautomator"}, "ios": {"accessibility id", "predicate", "class chain"}}
    assert strategies == {"text", "xpath", *own[platform]}


@each_platform
def test_twenty_thousand_nodes(phone, handset, platform):
    source = screen(platform, [f"Key {number % 9000}" for number in range(18_200)])
    handset.serve_source(source)
    root, snapshot = parse(source), phone.snapshot()
    assert len(list(root.iter())) > 20_000 and len(snapshot.text) <= 12_000 and "cursor" in snapshot.text
    assert phone.get_by_role("button").count() == 18_200
    [*_, last] = phone.get_by_text("Key 199", exact=True).last.selectors()
    assert root.getroottree().xpath(last.selector) == [root.findall(".//*/*/*")[-1]]


@on_android
def test_the_pages_of_a_list_of_selectors_are_of_one_screen(phone, handset):
    def page(token=""):
        return phone.api.element.list_selectors(v1.ListSelectorsRequest(page_size=4, page_token=token))

    handset.serve_source(screen("android", list("abcde")))
    first = page()
    handset.serve_source(screen("android", list("vwxyz")))
    other, second = page(), page(first.next_page_token)
    assert [each.element.name for each in first.elements + second.elements] == ["", *"abcde"]
    assert second.next_page_token == ""
    assert [each.element.name for each in page(other.next_page_token).elements] == ["y", "z"]
    for _ in range(3):
        page()
    with pytest.raises(InvalidArgumentError, match="list the selectors again"):
        page(first.next_page_token)


@on_android
def test_a_source_that_is_malformed_or_too_large_is_refused_and_the_session_goes_on(phone, handset):
    for source, error, cause in [
        ("<hierarchy>\n<node></hierarchy>", InternalError, "malformed XML, at line 2"),
        ('<!DOCTYPE a [<!ENTITY x SYSTEM "x">]><hierarchy text="&x;"/>', InternalError, "malformed XML"),
        ("<a>" * 600 + "</a>" * 600, LimitExceededError, "500 levels"),
        ("<a>" + "<b/>" * 100_001 + "</a>", LimitExceededError, "100000 elements"),
    ]:
        handset.serve_source(source)
        with pytest.raises(error, match=cause):
            phone.snapshot()
    handset.serve_source(None)
    assert "Sign in" in phone.snapshot().text
