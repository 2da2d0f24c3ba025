"""Text files, read in blocks of whole lines and written in the connector's encoding."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from fieldwright.records.batch import CHUNK
from fieldwright.records.errors import Abort, RecordError

LONGEST_LINE = 64 << 20
FIRST_BLOCK = 128 << 10
LARGEST_BLOCK = 2 << 20
ENCODING_REMEDY = (
    "Set the connector's `encoding` to the one that the file was saved in, such as `encoding: cp1252` or `utf-16`. "
    "A workbook needs `type: excel`, and an archive must be unpacked."
)


def blocks(
    path: Path, name: str, encoding: str, longest: int | None = LONGEST_LINE, rows: int = CHUNK, offset: int = 0
) -> Iterator[str]:
    """Each block has about `rows` lines, with their line ends as they are. Without `longest`, it may end anywhere."""
    with path.open("rb") as raw, io.TextIOWrapper(raw, encoding, newline="") as file:
        try:
            size, first = FIRST_BLOCK, True
            raw.seek(offset)
            while block := file.read(size):
                rest = file.readline(longest) if longest else ""
                if len(rest) == longest:
                    raise Abort(f"{name} has a line of more than {longest:,} characters, which is the limit")
                block += rest
                if first:
                    block, first = block.lstrip("\ufeff"), False
                    lines = block.count("\n") or block.count("\r") or 1
                    size = max(1, min(len(block) * rows // lines, LARGEST_BLOCK))
                if block:
                    yield block
        except UnicodeDecodeError as error:
            raise _undecodable(path, name, encoding, raw.tell() - len(error.object) + error.start) from None
        except UnicodeError:  # UTF-16 without its byte-order mark
            raise _undecodable(path, name, encoding, 0) from None


def limited(path: Path, name: str, encoding: str, largest: int) -> Iterator[str]:
    """The blocks of a file that has to be held in memory, and may be one long line."""
    if path.stat().st_size > largest:
        remedy = "Split it, or export JSON Lines or CSV, which have no limit."
        raise Abort(f"{name} is larger than {largest >> 20:,} MB, which is the limit for this format", remedy)
    return blocks(path, name, encoding, None)


def lines_of(block: str) -> list[str]:
    """Without their ends."""
    lines = block.splitlines()  # the quickest, but it also splits at characters that cells may hold
    if len(lines) == block.count("\n") and block.endswith("\n"):
        return lines
    if "\r" in block:
        block = block.replace("\r\n", "\n").replace("\r", "\n")
    lines = block.split("\n")
    if not lines[-1]:
        lines.pop()
    return lines


def _undecodable(path: Path, name: str, encoding: str, offset: int) -> Abort:
    with path.open("rb") as file:
        line = 1 + sum(file.read(min(1 << 20, offset - at)).count(b"\n") for at in range(0, offset, 1 << 20))
    return Abort(f"{name}:{line} is not {encoding.removesuffix('-sig').upper()} text", ENCODING_REMEDY)


@contextmanager
def writing(file: BinaryIO, encoding: str) -> Iterator[TextIO]:
    """Text onto `file`, which stays open."""
    text = io.TextIOWrapper(file, encoding, newline="")
    try:
        yield text
    finally:
        text.detach()


def encodable(text: str, encoding: str) -> str:
    try:
        text.encode(encoding)
    except UnicodeEncodeError as error:
        remedy = "Correct the value." if encoding.startswith("utf") else "Correct the value, or set `encoding: utf-8`."
        raise RecordError(f"{text[error.start]!r} cannot be written in {encoding}", remedy, final=True) from None
    return text
