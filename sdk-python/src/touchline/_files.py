"""Local files, to and from messages."""

import io
import mimetypes
from collections.abc import Iterator, Mapping
from pathlib import Path

from . import v1
from ._arguments import FilePath, FilePayload, file_path, string
from ._codec import require

__tracebackhide__ = True

_CHUNK_BYTES = 256 << 10
_JPEG_QUALITY = 80


def pieces(file: FilePath | FilePayload) -> Iterator[v1.StageFileRequest]:
    if isinstance(file, Mapping):
        name = string("a file's name", file.get("name"))
        source: io.BufferedIOBase = io.BytesIO(require("a file's buffer", file.get("buffer"), bytes, "bytes"))
    else:
        path = Path(file_path("files", file))
        name, source = path.name, path.open("rb")
    with source:
        yield v1.StageFileRequest(name=name)
        while chunk := source.read(_CHUNK_BYTES):
            yield v1.StageFileRequest(chunk=chunk)


def attachment(name: str, body: str | bytes, mime_type: str) -> v1.Attachment:
    is_text = isinstance(require("body", body, (str, bytes), "a str or bytes"), str)
    guess = mimetypes.guess_type(string("name", name))[0] or ("text/plain" if is_text else "application/octet-stream")
    content = body.encode() if isinstance(body, str) else body
    return v1.Attachment(name=name, body=v1.Blob(mime_type=mime_type or guess, content=content))


def jpeg_quality(path: FilePath | None, quality: int | None) -> int:
    """0 for a PNG."""
    suffix = "" if path is None else Path(file_path("path", path)).suffix.lower()
    if quality is None:
        return _JPEG_QUALITY if suffix in (".jpg", ".jpeg") else 0
    if suffix == ".png" or not 1 <= require("quality", quality, int, "an int") <= 100:
        raise ValueError("quality is for a JPEG, and goes from 1 to 100")
    return quality


def saved(content: bytes, path: FilePath | None) -> bytes:
    if path is not None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(content)
    return content
