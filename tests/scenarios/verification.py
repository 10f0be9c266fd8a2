from helpers import html, raises, read

from touchline import ExpectationError, InvalidArgumentError, NavigationFailedError, NotFoundError


def a_form_is_filled_in_one_call(page):
    page.goto(
        html("""<label>Name <input></label><label>Size <select><option>S<option>M</select></label>
        <label>Gift <input type=checkbox></label><label>News <input type=checkbox checked></label>""")
    )
    values = "[...document.querySelectorAll('input, select')].map(f => f.type == 'checkbox' ? f.checked : f.value)"
    page.fill_form({"label=Name": "Ada", "label=Size": "M", "label=Gift": True, "label=News": False})
    assert page.evaluate(values) == ["Ada", "M", True, False]
    with raises(NotFoundError, "field 2 of 3; those before it are set"):
        page.fill_form({"label=Name": "Bo", "label=Age": "7", "label=Size": "S"}, timeout=50)
    assert page.evaluate(values) == ["Bo", "M", True, False]
    page.fill_form({"label=Name": "open sesame"}, secret=True)
    assert "sesame" not in page.snapshot().text
    with raises(TypeError, "label=Name"):
        page.fill_form({"label=Name": 5})


def a_window_is_resized(page):
    page.goto(html("<p>"))
    page.resize_window(800, 600)
    page.wait_for_function("innerWidth == 800")
    with raises(InvalidArgumentError, "between 1 and 10,000"):
        page.resize_window(0, 600)


def a_request_is_found_by_its_url_or_its_place(page):
    page.goto(html("<p>"))
    page.evaluate(
        "async () => { for (const seed of ['a', 'b', 'c']) await (await fetch('/stock?seed=' + seed)).text() }"
    )
    assert "seed=c" in page.request_details("/stock").request.url
    assert "seed=a" in page.request_details("*/stock?*", index=0).request.url
    assert "seed=b" in page.request_details("/stock", index=-2).request.url
    with raises(NotFoundError, "3 match"):
        page.request_details("/stock", index=3)


def performance_is_recorded(page):
    page.goto(html("<h1>Seeds</h1><script>performance.mark('early')</script>"))
    page.wait_for_function("performance.getEntriesByName('first-contentful-paint').length")
    loaded = page.performance()
    assert loaded.first_contentful_paint_ms > 0 and loaded.load_ms > 0
    assert [mark.name for mark in loaded.marks] == ["early"]
    with raises(NotFoundError, "start one"):
        page.stop_performance()
    page.start_performance()
    page.evaluate(
        "performance.mark('asked'); await (await fetch('/slow')).text(); performance.measure('waited', 'asked'); 0"
    )
    page.wait_for_function("performance.getEntriesByType('resource').some(entry => entry.name.endsWith('/slow'))")
    report = page.stop_performance()
    assert [[mark.name for mark in report.marks], [span.name for span in report.measures]] == [["asked"], ["waited"]]
    assert "/slow" in report.slow_resources[0].name and "/slow" in report.insights[len(report.insights) - 1]
    page.evaluate("performance.mark('late'); 0")
    assert len(page.performance().marks) == 1
    page.reload()
    assert [mark.name for mark in page.performance().marks] == ["early"]
    page.start_performance(reload=True)
    assert [mark.name for mark in page.stop_performance().marks] == ["early"]


def assertions_are_retried_until_all_hold(page):
    late = html("<script>setTimeout(() => document.body.innerHTML = '<h1>Ready</h1>', 300)</script><p>")
    done = page.verify(["document.querySelector('h1').innerText == 'Ready'", "async () => 1"], url=late, html_dump=True)
    assert done.summary == "All 2 assertions passed" and "<h1>Ready</h1>" in done.html
    with raises(ExpectationError, "() => false: it is false"):
        page.verify("() => false", timeout=1000)
    with raises(ExpectationError, "1 of 2 assertions failed"):
        page.verify(["!document.querySelector('h1')", "document.querySelector('h1')"], url=late, timeout=1500)


def a_page_that_rewrites_its_address_is_not_taken_for_the_next(page):
    restless = html("<script>setInterval(() => history.replaceState(0, '', '#' + Math.random()), 100)</script>")
    page.goto(restless)
    assert "/slow" in page.goto("/slow").tab.url
    page.goto(restless)
    with raises(NavigationFailedError, "could not be loaded"):
        page.goto("/hang-up?after=0.3")


def pages_are_verified_into_a_report(page, client, folder):
    url = page.goto("/wizard?step=1").tab.url
    report = client.verify(url, ["document.title == 'Step 1'", "missing.field"], timeout=1000, reports_dir=folder)
    assert [report.passed, report.summary] == [False, "1 of 2 assertions failed"]
    assert "ReferenceError" in report.checks[0].assertions[1].error
    assert '"status": "failure"' in read(report.folder + "/report.json")
    assert client.verify([url], "true", reports_dir="").folder == ""
    with raises(InvalidArgumentError, "assertion 2 is empty"):
        client.verify(url, ["true", " "])
