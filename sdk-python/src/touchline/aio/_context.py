"""What a session shares with its locators, keyboard, mouse and assertions."""

import json
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, Protocol
from urllib.parse import urljoin

from .. import _files, v1
from .._arguments import (
    FilePath,
    FilePayload,
    Text,
    Timeout,
    observing,
    one_or_more,
    string,
    text_match,
    to_json,
    wait_time,
)
from ._api import Api
from ._channel import Channel

__tracebackhide__ = True

Files = FilePath | FilePayload | Sequence[FilePath | FilePayload]


class _Acted(Protocol):
    outcome: v1.Outcome | None


def outcome(response: _Acted) -> v1.Outcome:
    return response.outcome or v1.Outcome()


class Context:
    def __init__(self, channel: Channel, timeout: timedelta | None, base_url: str = "") -> None:
        self.channel, self.api, self.default_timeout, self._base_url = channel, Api(channel), timeout, base_url

    def wait(self, timeout: Timeout) -> timedelta | None:
        return wait_time(timeout) or self.default_timeout

    def acting(self, timeout: Timeout, observe: bool) -> dict[str, Any]:
        """The fields that every action's request has."""
        return {"timeout": self.wait(timeout), "observe": observing(observe)}

    def absolute(self, url: str) -> str:
        return urljoin(self._base_url, string("url", url))

    def url_match(self, url: Text, ignore_case: bool | None = None) -> v1.TextMatch:
        whole = self.absolute(url) if isinstance(url, str) and not url.startswith("*") else url
        return text_match("url", whole, partial=False, ignore_case=ignore_case)

    async def evaluate(self, locator: v1.Locator | None, script: str, argument: Any, timeout: Timeout) -> Any:
        argument_json = to_json("argument", argument)
        request = v1.EvaluateRequest(
            script=script, locator=locator, argument_json=argument_json, timeout=self.wait(timeout)
        )
        return json.loads((await self.api.page.evaluate(request)).json)

    async def screenshot(self, request: v1.ScreenshotRequest, path: FilePath | None, quality: int | None) -> bytes:
        request.jpeg_quality = _files.jpeg_quality(path, quality)
        return _files.saved((await self.api.page.screenshot(request)).image, path)

    async def upload(self, locator: v1.Locator | None, files: Files, timeout: Timeout, observe: bool) -> v1.Outcome:
        request = v1.UploadRequest(locator=locator, **self.acting(timeout, observe))
        for file in one_or_more(files):
            request.file_ids.append((await self.api.element.stage_file(_files.pieces(file))).file_id)
        return outcome(await self.api.element.upload(request))
