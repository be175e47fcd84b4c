"""Pillow refuses a whole file for one malformed comment or tag, where a viewer passes over it."""

import functools
import re
import zlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

_Result = TypeVar("_Result")
_PNG, _JPEG = b"\x89PNG\r\n\x1a\n", b"\xff\xd8"
_SHOWN_SEGMENT = re.compile(rb"\xff(\xe1..|\xe2..ICC_PROFILE\0..|\xee..Adobe.{7})", re.DOTALL)


def despite_bad_metadata(read: Callable[..., _Result]) -> Callable[..., _Result]:
    """If `read` fails on a file's content, it tries again on the essentials."""

    @functools.wraps(read)
    def wrapped(content: bytes, *args: Any, **options: Any) -> _Result:
        try:
            return read(content, *args, **options)
        except Exception:  # Pillow raises many kinds
            if (bare := _essentials(content)) == content:
                raise
        return read(bare, *args, **options)

    return wrapped


def _essentials(content: bytes) -> bytes:
    """A PNG or JPEG file with only what bears on its look. Other files stay as they are."""
    if content.startswith(_PNG):
        return _PNG + b"".join(_png_chunks(content))
    return _JPEG + b"".join(_jpeg_segments(content)) if content.startswith(_JPEG) else content


def _png_chunks(content: bytes) -> Iterator[bytes]:
    start = len(_PNG)
    while start < len(content):
        chunk = content[start : start + 12 + int.from_bytes(content[start : start + 4])]
        start += len(chunk)
        kind, is_intact = chunk[4:8], zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:])
        is_profile = kind == b"iCCP" and re.match(rb"[^\0]+\0\0", chunk[8:-4])
        if kind[:1].isupper() or kind == b"tRNS" or (is_intact and (kind == b"eXIf" or is_profile)):
            yield chunk


def _jpeg_segments(content: bytes) -> Iterator[bytes]:
    start = len(_JPEG)
    while b"\xff\xc0" <= (marker := content[start : start + 2]) != b"\xff\xda":
        segment = content[start : start + 2 + int.from_bytes(content[start + 2 : start + 4])]
        start += len(segment)
        if marker < b"\xff\xe0" or _SHOWN_SEGMENT.match(segment):
            yield segment
    yield content[start:]
