"""The manual's links lead somewhere, and it names every variable. `test_samples.py` runs its code."""

import re

from rig import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SOURCES = ["service/src", "service/*/src", "sdk-*/src", "mcp-gateway/src"]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    return {re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in re.findall(r"^#+ (.*)", prose(page), re.M)}


def test_every_link_has_its_file_and_its_heading():
    broken, linked = [], set()
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = (page.parent / path).resolve() if path else page
            linked.add(target)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
    assert [page.name for page in PAGES[1:] if page not in linked] == []


def test_every_variable_is_on_the_page_of_configuration():
    files = [file for folder in SOURCES for end in ("rs", "py", "ts") for file in ROOT.glob(f"{folder}/**/*.{end}")]
    read = {name for file in files for name in re.findall(r"\bTOUCHLINE_[A-Z_]*[A-Z]\b", file.read_text())}
    assert len(read) > 20 and read - set(re.findall(r"`(\w+)`", (ROOT / "docs/configuration.md").read_text())) == set()
