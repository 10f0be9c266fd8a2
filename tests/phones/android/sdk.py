"""A folder to use as ANDROID_HOME. Its programs are one short script, which hands its arguments to this process."""

import contextlib
import zipfile

from ..demo import PACKAGE
from ..listener import Listener, http_listener
from . import shell, webview
from .shell import CommandError

# Bash, because a session runs adb dozens of times. The reply is the exit status on a line, and then the output.
CLIENT = """#!/usr/bin/env bash
exec 3<>/dev/tcp/127.0.0.1/{port} || exit 1
printf '%s\\0' "$#" "${{0##*/}}" "$@" >&3
read -r status <&3 || exit 1
[ "$status" = 0 ] && exec cat <&3
cat <&3 >&2
exit "$status"
"""
BADGING = f"""package: name='{PACKAGE}' versionCode='1' versionName='1.0'
minSdkVersion:'26'
targetSdkVersion:'34'
launchable-activity: name='{PACKAGE}.Main' label='Demo'
"""
MANIFEST = f'<manifest package="{PACKAGE}"/>'


class Sdk:
    def __init__(self, home):
        self.home = home
        self.phones = []
        self.chromedriver = home / "chromedriver"
        self.apk = home / "demo.apk"
        self._listener = Listener(self._serve)
        for program in (home / "platform-tools/adb", home / "build-tools/34.0.0/aapt2", self.chromedriver):
            program.parent.mkdir(parents=True, exist_ok=True)
            program.write_text(CLIENT.format(port=self._listener.port))
            program.chmod(0o755)
        with zipfile.ZipFile(self.apk, "w") as apk:
            apk.writestr("AndroidManifest.xml", MANIFEST)
        self.webviews = webview.Webviews(home)

    def close(self):
        self._listener.close()
        self.webviews.close()

    def _serve(self, client):
        program, *arguments = _read_command(client)
        try:
            if program == "chromedriver":
                output = self._chromedriver(client, arguments)
            else:
                output = _aapt2(arguments) if program == "aapt2" else self._adb(client, arguments)
        except CommandError as error:
            message, status = (*error.args, 1)[:2]
            client.sendall(f"{status}\n{message}\n".encode())
        else:
            if output is not None:
                client.sendall(f"0\n{output}".encode())

    def _chromedriver(self, client, arguments):
        port = next((int(each[7:]) for each in arguments if each.startswith("--port=")), None)
        if port is None:
            raise CommandError("This chromedriver needs --port")
        with self.webviews.chromedriver(port):
            client.sendall(f"0\nStarting ChromeDriver on port {port}\n".encode())
            _wait_for_end(client)

    def _adb(self, client, arguments):
        """Gives the output, or None if it has streamed it."""
        options = {}
        while arguments and arguments[0] in ("-P", "-H", "-s"):
            options[arguments[0]], arguments = arguments[1], arguments[2:]
        plugged = [phone for phone in self.phones if phone.plugged]
        match arguments:
            case ["devices"]:
                return "List of devices attached\n" + "".join(f"{phone.id}\tdevice\n" for phone in plugged) + "\n"
            case ["devices", "-l"]:
                return "List of devices attached\n" + "".join(map(self._describe, plugged)) + "\n"
            case ["version"]:
                return "Android Debug Bridge version 1.0.41\nVersion 35.0.2-12147458\n"
            case ["start-server" | "kill-server" | "reconnect" | "help", *_]:
                return ""
            case ["forward", "--list"]:
                forwards = ((phone.id, port, to) for phone in plugged for port, (to, _) in list(phone.forwards.items()))
                return "".join(f"{serial} tcp:{port} {to}\n" for serial, port, to in forwards)
        phone = _choose(plugged, options.get("-s"))
        phone.adb_calls.append(arguments)
        match arguments:
            case ["shell", "am", "instrument", *_]:
                return _instrument(phone, client)
            case ["logcat", *flags] if not {"-c", "-d"} & set(flags):
                return _follow_log(phone, client)
        with phone.mutex:
            return self._command(phone, arguments)

    def _describe(self, phone):
        model, number = phone.model.replace(" ", "_"), self.phones.index(phone) + 1
        return f"{phone.id:22} device usb:1-{number} product:sim model:{model} device:sim transport_id:{number}\n"

    def _command(self, phone, arguments):
        match arguments:
            case ["shell" | "exec-out", *words]:
                return shell.run(phone, " ".join(words))
            case ["forward", "--remove", local]:
                port = int(local.removeprefix("tcp:"))
                owner = next((each for each in self.phones if port in each.forwards), None)
                if not owner:
                    raise CommandError(f"adb: error: listener '{local}' not found")
                owner.remove_forward(port)
            case ["forward", "--remove-all"]:
                for port in list(phone.forwards):
                    phone.remove_forward(port)
            case ["forward", local, remote]:
                return self._forward(phone, int(local.removeprefix("tcp:")), remote)
            case ["install", *_, path]:
                if not _is_demo(path):
                    raise CommandError(f"adb: failed to install {path}: Failure [INSTALL_PARSE_FAILED_NOT_APK]")
                phone.terminate(phone.app)
                phone.app.installed = True
                return "Performing Streamed Install\nSuccess\n"
            case ["uninstall", *_, package]:
                if phone.installed(package) is not phone.app:
                    raise CommandError("Failure [DELETE_FAILED_INTERNAL_ERROR]")
                phone.terminate(phone.app)
                phone.app.installed = False
                phone.app.wipe()
                return "Success\n"
            case ["logcat", *flags] if "-c" in flags:
                phone.log_lines.clear()
            case ["logcat", *_]:
                return "".join(phone.log_lines)
            case ["get-state"]:
                return "device\n"
            case ["wait-for-device" | "features"]:
                pass
            case _:
                raise CommandError(f"adb: unknown command {' '.join(arguments)}")
        return ""

    def _forward(self, phone, port, remote):
        """Like the real one, it outlives whoever asked for it, and is taken over by whoever asks next."""
        for each in self.phones:
            if port in each.forwards:
                each.remove_forward(port)
        answer = phone.server.answer if remote == "tcp:6790" else self.webviews.devtools
        try:
            listener = http_listener(answer, port)
        except OSError as error:
            raise CommandError(f"adb: error: cannot bind listener: {error.strerror}") from None
        phone.forwards[listener.port] = remote, listener
        return f"{listener.port}\n"


def _read_command(client):
    received = b""
    while chunk := client.recv(65536):
        received += chunk
        count, *words = received.split(b"\0")
        if words and len(words) > int(count) + 1:
            return [word.decode() for word in words[:-1]]
    raise ConnectionError


def _choose(phones, serial):
    matching = [phone for phone in phones if serial in (None, phone.id)]
    if len(matching) > 1:
        raise CommandError("adb: more than one device/emulator")
    if not matching:
        raise CommandError(f"adb: device '{serial}' not found" if serial else "adb: no devices/emulators found")
    return matching[0]


def _wait_for_end(client):
    with contextlib.suppress(OSError):
        client.recv(1)


def _instrument(phone, client):
    with phone.mutex:
        phone.stop_instrumentation()
        client.sendall(b"0\nio.appium.uiautomator2.server.test.AppiumUiAutomator2Server:\n")
        phone.instrumentation = client
        phone.mutex.notify_all()
    _wait_for_end(client)
    with phone.mutex:
        if phone.instrumentation is client:
            phone.stop_instrumentation()


def _follow_log(phone, client):
    with phone.mutex:
        client.sendall("".join(["0\n--------- beginning of main\n", *phone.log_lines]).encode())
        phone.log_readers.add(client)
    _wait_for_end(client)
    with phone.mutex:
        phone.log_readers.remove(client)


def _is_demo(path):
    try:
        with zipfile.ZipFile(path) as apk:
            return apk.read("AndroidManifest.xml").decode(errors="replace") == MANIFEST
    except (OSError, KeyError, zipfile.BadZipFile):
        return False


def _aapt2(arguments):
    if arguments[:2] == ["dump", "badging"] and _is_demo(arguments[2]):
        return BADGING
    raise CommandError(f"{arguments[-1]}: error: failed opening zip: Invalid file.")
