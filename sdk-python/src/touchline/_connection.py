"""Makes native connections, and closes those that are still open when Python exits."""

import atexit
import os
import shutil
import sysconfig
import weakref
from pathlib import Path

from . import _native
from ._arguments import string

__tracebackhide__ = True

_made: weakref.WeakSet[_native.Connection] = weakref.WeakSet()


def create(url: str | None, token: str | None) -> _native.Connection:
    url, token = (None if value is None else string(name, value) for name, value in [("url", url), ("token", token)])
    connection = _native.Connection(url, token, _bundled_program(), list(os.environ.items()))
    _made.add(connection)
    return connection


def _bundled_program() -> str | None:
    """The one that was installed with this package, whether or not its folder is on PATH."""
    packages = Path(__file__).parent.parent
    # By `pip install --target`; in a prefix on Unix; in one on Windows; for one user on Windows.
    folders = [packages / place for place in ("bin", "../../../bin", "../../Scripts", "../Scripts")]
    programs = (
        shutil.which("touchline", path=folder.resolve()) for folder in [*folders, Path(sysconfig.get_path("scripts"))]
    )
    return next(filter(None, programs), None)


@atexit.register
def _close_all() -> None:
    for connection in list(_made):
        connection.close().wait()
    _native.await_callbacks()
