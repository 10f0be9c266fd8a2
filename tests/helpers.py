"""What scenarios use beside the SDK. `helpers.mjs` has the same for JavaScript."""

import re
from pathlib import Path
from urllib.parse import quote

import pytest


def html(markup):
    return f"/html?markup={quote(markup)}"


def raises(kind, text):
    return pytest.raises(kind, match=re.escape(text))


def read(path):
    return Path(path).read_text("latin-1")


def write(path, text):
    Path(path).write_text(text)
    return path
