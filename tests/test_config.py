"""`touchline config check`, and what a service does with a file that has a mistake."""

import codecs
import subprocess

import pytest
from rig import PROGRAM

import touchline

SOUND = """# Zoë's desk
[farm]
appium_timeout_seconds = 20

[pools.desk]
appium_url = "http://ada:hunter2@127.0.0.1:0/wd/hub"

[[pools.desk.devices]]
id = "R58"
platform = "Android"
version = 14
capabilities = { noSign = true }
"""


def check(file, status):
    done = subprocess.run([PROGRAM, "config", "check", file], capture_output=True, text=True)
    assert done.returncode == status and "hunter2" not in done.stdout + done.stderr, done
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    "saved",
    [
        SOUND.encode(),
        codecs.BOM_UTF8 + SOUND.replace("\n", "\r\n").encode(),
        SOUND.encode("utf-16"),
        SOUND.replace("Android", "IOS").encode(),
    ],
    ids=["plain", "BOM and CRLF", "UTF-16", "capitals"],
)
def test_a_file_loads_however_it_was_saved(tmp_path, saved):
    (tmp_path / "touchline.toml").write_bytes(saved)
    assert "pool desk at http://127.0.0.1:0/wd/hub: 1 listed" in check(tmp_path / "touchline.toml", 0)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("platform =", "platfrom =", ":10: pools.desk.devices.platfrom is not a setting; did you mean platform?"),
        ("appium_url", "url", ":6: pools.desk.url is not a setting; did you mean appium_url?"),
        ("id =", "udid =", ":9: pools.desk.devices.udid is not a setting; did you mean id?"),
        ("[farm]", "[Farm]", ":2: Farm is not a setting; did you mean farm?"),
        ("version", "colour", ":11: pools.desk.devices.colour is not a setting; here there are id, platform, version"),
        ('"Android"', '"andriod"', ':10: pools.desk.devices.platform is one of android, ios; did you mean "android"?'),
        ("= 20", '= "soon"', ":3: farm.appium_timeout_seconds is a number from"),
        ("http://", "ftp://", ":6: pools.desk.appium_url is not a URL such as"),
        ('/hub"', "/hub", ":6: appium_url is not valid TOML"),
        ('platform = "Android"\n', "", ":8: pools.desk.devices.platform is missing"),
        ("[[pools.desk.devices]]", "[pools.desk.devices]", "takes a list of tables, each under [[pools.desk.devices]]"),
        ("[pools.desk]", "[pools]", ":6: pools.appium_url is outside any table that has a name"),
        ("true }\n", 'true }\n[tokens.qa]\ntoken = "hunter2"', ":14: tokens.qa.token is kept out of this file; name"),
        ("version = 14", "slots = 2", ":11: pools.desk.devices.slots is for an entry without an id"),
        (
            "true }\n",
            'true }\n[[pools.desk.devices]]\nplatform = "ios"\nid = "R58"',
            ":15: pools.desk.devices.id is in this pool already",
        ),
        (
            '/hub"',
            '/hub"\nusername = "ada"\npassword_env = "UNSET_KEY"',
            ":8: pools.desk.password_env names an environment variable that is not set",
        ),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, old, new, said):
    (tmp_path / "touchline.toml").write_text(SOUND.replace(old, new))
    assert said in check(tmp_path / "touchline.toml", 1)


def test_a_shared_service_does_not_start_on_a_mistake_and_a_private_one_still_has_browsers(data, tmp_path, monkeypatch):
    assert "cannot read" in check(tmp_path / "touchline.toml", 1)
    (tmp_path / "touchline.toml").write_text(SOUND.replace("version", "verison").replace("= 20", "= 0"))
    assert len(check(tmp_path / "touchline.toml", 1).splitlines()) == 2
    monkeypatch.chdir(tmp_path)
    served = subprocess.run([PROGRAM, "serve", "--listen", "127.0.0.1:0"], capture_output=True, text=True, timeout=60)
    assert served.returncode == 1 and "touchline.toml:11" in served.stderr
    with touchline.connect() as client:
        assert client.browser().evaluate("1 + 1") == 2
        with pytest.raises(touchline.InvalidArgumentError, match="did you mean version"):
            client.mobile("android")
