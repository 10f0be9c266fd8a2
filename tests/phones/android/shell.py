"""The commands that the driver runs through `adb shell`."""

import base64
import itertools
import re
import shlex

SERVER = "io.appium.uiautomator2.server"
HELPER = "io.appium.settings"
KEY_NAMES = {"KEYCODE_HOME": 3, "KEYCODE_BACK": 4, "KEYCODE_ENTER": 66, "KEYCODE_DEL": 67}


class CommandError(Exception):
    """Takes what goes to stderr, and optionally the exit status."""


def run(phone, line):
    words = shlex.shlex(line, posix=True, punctuation_chars=";")
    words.whitespace_split, words.commenters = True, ""
    commands = (list(group) for separator, group in itertools.groupby(words, ";".__eq__) if not separator)
    return "".join(f"{output}\n" for command in commands if (output := _run(phone, command)) is not None)


def _run(phone, command):
    match command:
        case ["getprop"]:
            return "\n".join(f"[{name}]: [{value}]" for name, value in phone.properties.items())
        case ["getprop", name]:
            return phone.properties.get(name, "")
        case ["echo", *words]:
            return " ".join(words).replace("$?", "0")
        case ["am", *words]:
            return _activity_manager(phone, words)
        case ["pm", *words] | ["cmd", "package", *words]:
            return _package_manager(phone, words)
        case ["dumpsys", *words]:
            return _dumpsys(phone, words)
        case ["input", "keyevent", code]:
            phone.press_key(KEY_NAMES.get(code) or int(code))
        case ["input", "text", text]:
            text = text.replace("%s", " ")
            phone.type(_from_imap_utf7(text) if "UnicodeIME" in phone.input_method else text)
        case ["ime", "set", name]:
            phone.input_method = name
        case ["settings", "get", "secure", "default_input_method"]:
            return phone.input_method
        case ["wm", "dismiss-keyguard"]:
            phone.locked = False
        case ["wm", "size"]:
            return f"Physical size: {phone.rect.width}x{phone.rect.height}"
        case ["ps" | "pgrep", "--help"]:
            return "-A\tAll\n-f\tFull command line"
        case ["ps", *_]:
            rows = (f"u0_a100 {pid} 1 0 0 0 0 S {name}" for name, pid in _processes(phone).items())
            return "\n".join(["USER PID PPID VSZ RSS WCHAN ADDR S NAME", *rows])
        case ["pgrep" | "pidof", *_, pattern]:
            pattern = pattern.replace("[[:blank:]]", r"\s")
            if pids := [str(pid) for name, pid in _processes(phone).items() if re.search(pattern, name)]:
                return "\n".join(pids)
            raise CommandError("")
        case ["cat", "/proc/net/unix"]:
            socket = f"\n0000: 00000002 00000000 00010000 0001 01 1 @webview_devtools_remote_{phone.app.pid}"
            return "Num RefCount Protocol Flags Type St Inode Path" + socket * phone.has_webview
        case ["settings" | "appops" | "ime" | "input" | "wm" | "cmd" | "rm" | "mkdir" | "ls", *_]:
            pass
        case _:
            raise CommandError(f"/system/bin/sh: {command[0]}: inaccessible or not found", 127)
    return None


def _processes(phone):
    processes = {app.id: app.pid for app in phone.apps.values() if app.pid}
    return {**processes, HELPER: 3001, **({SERVER: 3002} if phone.instrumentation else {})}


def _from_imap_utf7(text):
    def decode(match):
        return base64.b64decode(match[1] + "==", "+,").decode("utf-16-be") if match[1] else "&"

    return re.sub("&([^-]*)-", decode, text)


def _activity_manager(phone, words):
    after = dict(itertools.pairwise(words))
    match words:
        case ["start" | "start-activity", *_] if "-d" in after:
            if not phone.follow_link(after["-d"]):
                return f"Error: Activity not started, unable to resolve Intent {{ dat={after['-d']} }}"
            return "Status: ok"
        case ["start" | "start-activity", *_]:
            component = after.get("-n", words[-1])
            package, _, activity = component.partition("/")
            app = phone.installed(package)
            if not app or activity.removeprefix(package) != ".Main":
                raise CommandError(f"Error type 3\nError: Activity class {{{component}}} does not exist.")
            if "-S" in words:
                phone.terminate(app)
            phone.activate(app)
            return f"Starting: Intent {{ cmp={component} }}\nStatus: ok"
        case ["force-stop", package] if package.startswith(SERVER):
            phone.stop_instrumentation()
        case ["force-stop", package] if app := phone.installed(package):
            phone.terminate(app)
        case ["start-foreground-service" | "startservice", *_] if "latitude" in after:
            phone.location = tuple(float(after.get(name, 0)) for name in ("latitude", "longitude", "altitude"))
        case ["broadcast", *_]:
            receiver, data = after.get("-n", ""), ""
            if "LocationInfoReceiver" in receiver:
                data = " ".join(f"{number:.7f}" for number in phone.location or (0, 0, 0))
            elif "ClipboardReceiver" in receiver:
                data = base64.b64encode(phone.clipboard).decode()
            return f'Broadcast completed: result=-1, data="{data}"'
    return None


def _package_manager(phone, words):
    match words:
        case ["list", "packages", *options]:
            suffix = " versionCode:1" if "--show-versioncode" in options else ""
            packages = [app.id for app in phone.apps.values() if app.installed]
            return "\n".join(f"package:{each}{suffix}" for each in (*packages, HELPER, SERVER, f"{SERVER}.test"))
        case ["resolve-activity", *_, package]:
            return f"{package}/.Main" if phone.installed(package) else "No activity found"
        case ["path", package] if phone.installed(package):
            return f"package:/data/app/{package}/base.apk"
        case ["clear", package] if app := phone.installed(package):
            phone.terminate(app)
            app.wipe()
            return "Success"
        case ["clear" | "path", _]:
            raise CommandError("Failed")
    return None


def _dumpsys(phone, words):
    match words:
        case ["window", *_]:
            app = phone.foreground.id
            focus = "NotificationShade" if phone.locked or phone.shade else f"{app}/{app}.Main"
            return (
                f"  mCurrentFocus=Window{{1 u0 {focus}}}\n"
                f"  mFocusedApp=ActivityRecord{{1 u0 {app}/.Main t1}}\n"
                f"  mDreamingLockscreen={str(phone.locked).lower()}"
            )
        case ["power"]:
            return "  mWakefulness=Awake"
        case ["input_method"]:
            shown = str(phone.scene().keyboard is not None).lower()
            return f"  mInputShown={shown} mIsInputViewShown={shown}"
        case ["activity", "processes"]:
            return "\n".join(f"  ProcessRecord{{a1 {pid}:{name}/u0a100}}" for name, pid in _processes(phone).items())
        case ["activity", "services", package] if package == HELPER:
            return "  isForeground=true"
        case ["package", package] if phone.installed(package):
            return f"  Package [{package}] (a1):\n    versionCode=1 minSdk=26 targetSdk=34\n    versionName=1.0"
    return None
