"""What scenarios use beside the SDK. `helpers.mjs` has the same for JavaScript."""

import re
from pathlib import Path
from urllib.parse import quote

import pytest


def html(markup):
    return f"/html?markup={quote(markup)}"


def needs(page, capability):
    if capability not in page.info.capabilities:
        pytest.skip(f"{page.info.platform} lacks the capability {capability}")


def documented_capabilities(platform):
    """For Python's own tests: those that the table in the docs gives it."""
    table = (Path(__file__).parent.parent / "docs/browsers.md").read_text().split("| capability |")[1].split("\n\n")[0]
    head, _, *rows = [[cell.strip() for cell in line.split("|")] for line in f"| |{table}".splitlines()]
    return sorted(name for row in rows if row[head.index(platform)] for name in re.findall(r"`(\w+)`", row[1]))


def raises(kind, text):
    return pytest.raises(kind, match=re.escape(text))


def read(path):
    return Path(path).read_text("latin-1")


def write(path, text):
    Path(path).write_text(text)
    return path
