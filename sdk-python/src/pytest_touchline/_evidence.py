"""What the screen showed when a test failed."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from touchline import Session

_WAIT_MS = 5000
_PRINTED_CHARS = 2000


def collect(session: Session, output: Path, test_id: str, fixture: str) -> str:
    """Saves a screenshot and a snapshot, and gives the report's text. A fault here must not hide the test's own."""
    from touchline import TouchlineError, _caller

    folder = output / _folder_name(test_id)
    image, text = folder / f"{fixture}.png", folder / f"{fixture}.txt"

    def screenshot() -> str:
        session.screenshot(path=image, timeout=_WAIT_MS)
        return str(image)

    def snapshot() -> str:
        folder.mkdir(parents=True, exist_ok=True)
        text.write_text(session.snapshot(max_chars=0, timeout=_WAIT_MS).text + "\n", encoding="utf-8")
        start = session.snapshot(max_chars=_PRINTED_CHARS, timeout=_WAIT_MS)
        return "\n".join([str(text), *([f"at {start.tab.url}"] if start.tab and start.tab.url else []), start.text])

    lines = []
    for file, capture in [(image, screenshot), (text, snapshot)]:
        try:
            file.unlink(missing_ok=True)
            with _caller.unrecorded():
                lines.append(f"{capture.__name__}: {capture()}")
        except (TouchlineError, OSError) as error:
            lines.append(f"no {capture.__name__}: {error}")
    return "\n".join(lines)


def _folder_name(test_id: str) -> str:
    """Readable, safe on every file system, and different for each test."""
    readable = re.sub(r"[^A-Za-z0-9_]+", "-", test_id)[-100:].strip("-")
    return f"{readable}-{hashlib.sha256(test_id.encode(errors='replace')).hexdigest()[:8]}"
