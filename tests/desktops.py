"""An X11 desktop as a user has one, and the apps that the tests drive on it."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from rig import ROOT, need

APPS = ROOT / "tests/desktop/apps"
PYTHON = "/usr/bin/python3"
FORMS = {"gtk3": ["form_gtk.py", "3"], "gtk4": ["form_gtk.py", "4"], "qt": ["form_qt.py"]}


def need_desktop(*programs):
    for name in ("Xvfb", "openbox", "dbus-daemon", *programs):
        need(shutil.which(name), name)


def app_env(home, **more):
    """Apps keep their settings in `home`, and fetch nothing."""
    settings = Path(home, ".config/glib-2.0/settings/keyfile")
    settings.parent.mkdir(parents=True, exist_ok=True)
    settings.write_text("[org/gnome/calculator]\nrefresh-interval=0\n")
    own = {"HOME": str(home), "XDG_CONFIG_HOME": f"{home}/.config", "GSETTINGS_BACKEND": "keyfile", "LANG": "C.UTF-8"}
    return {**own, "http_proxy": "http://127.0.0.1:1", "https_proxy": "http://127.0.0.1:1", **more}


def form_arguments(toolkit):
    script, *rest = FORMS[toolkit]
    return [str(APPS / script), *rest]


def form(toolkit, home, **env):
    """The arguments that launch the order form."""
    return {"app": PYTHON, "args": form_arguments(toolkit), "env": app_env(home, **env)}


@contextlib.contextmanager
def group(command, env):
    """A program, which ends with all that it has started."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True, "start_new_session": True}
    with subprocess.Popen(command, env=env, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
                os.killpg(process.pid, signal.SIGCONT)


@dataclass
class Seat:
    env: dict[str, str]
    server: subprocess.Popen

    @property
    def display(self):
        return self.env["DISPLAY"]

    def run(self, *command):
        return subprocess.run(command, env=self.env, capture_output=True, text=True, check=True).stdout


@contextlib.contextmanager
def seat(*, bus=True, manager=True):
    need_desktop()
    with contextlib.ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        env = {"PATH": os.environ["PATH"], "XDG_RUNTIME_DIR": home, "GSK_RENDERER": "cairo", **app_env(home)}
        env |= {"GIO_USE_VFS": "local", "DBUS_SESSION_BUS_ADDRESS": f"unix:path={home}/bus"}

        def start(*command):
            """Waits for the line that it prints when it is ready."""
            process = stack.enter_context(group(command, env))
            return process, process.stdout.readline().strip()

        server, number = start(
            "Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "1600x1000x24"
        )
        env["DISPLAY"] = f":{number}"
        if bus:
            start("dbus-daemon", "--session", "--nofork", "--print-address", f"--address=unix:path={home}/bus")
        if manager:
            start("openbox", "--sm-disable", "--startup", "echo")
        yield Seat(env, server)


@pytest.fixture
def users_seat(monkeypatch):
    """A desktop that services which start from now on take for their user's."""
    with seat() as made:
        enter(made, monkeypatch)
        yield made


def enter(made, monkeypatch):
    for name in ("DISPLAY", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "GSK_RENDERER", "GIO_USE_VFS"):
        monkeypatch.setenv(name, made.env[name])
