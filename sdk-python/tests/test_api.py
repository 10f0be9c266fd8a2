"""The generated stubs and messages, and Python's own conventions."""

import dataclasses
import json
import pickle
import random
import re
from datetime import datetime, timedelta, timezone

import pytest

import touchline
from touchline import _codec, expect, v1
from touchline._schema import ENUMS, MESSAGES


def test_rpcs_of_each_kind_are_reached_through_the_stubs(touchline_client, web):
    assert touchline_client.api.session.get_service_info(v1.GetServiceInfoRequest()).version == touchline.__version__
    session = web.api.session.get_session(v1.GetSessionRequest()).session
    assert abs(datetime.now(timezone.utc) - session.create_time) < timedelta(hours=1) and session.lifetime > timedelta()
    web.goto("data:text/html,<input type=file id=f>")
    pieces = (v1.StageFileRequest(name="a.bin", chunk=bytes([byte])) for byte in (0, 255, 10))
    staged = web.api.element.stage_file(pieces)
    web.api.element.upload(v1.UploadRequest(locator=web.locator("#f").query, file_ids=[staged.file_id]))
    assert web.evaluate("f.files[0].arrayBuffer().then(bytes => new Uint8Array(bytes))") == [0, 255, 10]
    assert b"".join(each.chunk for each in web.api.page.print_pdf(v1.PrintPdfRequest())).startswith(b"%PDF")


def test_a_faulty_message_names_its_field(web):
    with pytest.raises(TypeError, match=r"request must be a v1\.ClickRequest"):
        web.api.gesture.click(v1.HoverRequest())
    with pytest.raises(TypeError, match=r"position\.point\.x must be a number"):
        web.api.gesture.click(v1.ClickRequest(position=v1.Position(point=v1.Point(x="1"))))
    with pytest.raises(ValueError, match="url and history cannot both"):
        web.api.page.navigate(v1.NavigateRequest(url="a", history="back"))
    with pytest.raises(touchline.SessionGoneError):
        web.api.element.stage_file([v1.StageFileRequest(session_id="other", name="a")] * 50)
    with pytest.raises(FileNotFoundError, match="absent"):
        web.locator("input").set_input_files("absent.txt")


def test_errors_are_also_pythons_usual_ones(web):
    with pytest.raises(AssertionError) as caught:
        expect(web).to_have_title("never", timeout=timedelta(milliseconds=10))
    assert isinstance(caught.value, TimeoutError)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy), copy.expected) == (touchline.ExpectationError, str(caught.value), 'title "never"')
    with pytest.raises(ValueError, match="selector"):
        web.locator("").count()


def test_pythons_own_pattern_syntax_is_translated(web):
    web.goto(r"data:text/html,<p>ab-ab</p><p>Aab-abZ</p><p>\A 1.5 (x)</p>")
    for pattern in (r"\A(?P<half>\w+)-(?P=half)\Z", "(?i)^AB", "^x{,2}[]A]a", re.escape(r"\A 1.5 (x)")):
        assert web.get_by_text(re.compile(pattern)).count() == 1
        expect(web.get_by_text(re.compile(pattern))).to_have_text(re.compile(pattern))
    with pytest.raises(ValueError, match="VERBOSE"):
        web.get_by_text(re.compile("a b", re.VERBOSE))


def test_a_message_does_not_print_its_secrets():
    assert "hunter2" not in repr([v1.FillRequest(value="hunter2"), v1.Cookie(name="id", value="hunter2")])


def sample(rng, kind, depth):
    scalars = {
        "string": lambda: "".join(rng.choices('a"\\\0\n é世🙂', k=rng.randrange(5))),
        "bool": lambda: rng.random() < 0.5,
        "bytes": lambda: rng.randbytes(rng.randrange(5)),
        "double": lambda: rng.uniform(-1e9, 1e9),
        "duration": lambda: timedelta(microseconds=rng.randrange(10**10)),
        "timestamp": lambda: datetime.fromtimestamp(rng.randrange(2**31) + rng.choice([0, 0.25]), timezone.utc),
    }
    if kind in ENUMS:
        return rng.choice(list(ENUMS[kind]))
    if kind not in MESSAGES:
        return scalars.get(kind, lambda: rng.randrange(2**31))()
    fields, taken = {}, {""}
    for name, _, item, shape, oneof in rng.sample(MESSAGES[kind], len(MESSAGES[kind])) if depth else []:
        if not oneof or oneof not in taken:
            taken.add(oneof)
            value = sample(rng, item, depth - 1)
            fields[name] = {"list": [value], "map": {scalars["string"](): value}}.get(shape, value)
    return getattr(v1, kind)(**fields)


def test_every_message_survives_the_codec():
    rng = random.Random(7420)
    for kind in [*MESSAGES] * 10:
        message = sample(rng, kind, 3)
        assert dataclasses.asdict(_codec.decode(type(message), json.loads(_codec.dumps(type(message), message)))) == (
            dataclasses.asdict(message)
        )
