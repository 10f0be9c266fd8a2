"""With the pytest plugin: pytest --touchline-base-url URL, where URL serves examples/demo."""

from touchline import Page, expect


def test_a_seed_goes_into_the_basket(web: Page) -> None:
    web.goto("/")
    web.get_by_label("Packets").select_option("2")
    web.get_by_label("Seed").fill("basil", submit=True)
    expect(web.get_by_role("listitem")).to_contain_text("2 × basil")


def test_an_order_needs_the_terms_accepted(web: Page) -> None:
    web.goto("/")
    send = web.get_by_role("button", name="Send order")
    expect(send).to_be_disabled()
    web.get_by_label("I accept").check()
    expect(send).not_to_be_disabled()
