"""A script: python order.py URL, where URL serves examples/demo."""

import sys

import touchline
from touchline import expect

with touchline.connect() as client, client.browser("chromium", viewport=(1280, 720)) as page:
    page.goto(sys.argv[1])
    page.get_by_label("Seed").fill("basil")
    page.get_by_role("button", name="Add").click()
    expect(page.get_by_role("listitem")).to_have_count(1)
    print(page.get_by_role("listitem").text())
