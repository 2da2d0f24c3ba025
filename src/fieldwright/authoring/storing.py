"""A text file that is read, changed and written back: at once, with its line ends, and only if nobody else did."""

from __future__ import annotations

import codecs
import hmac
import os
import secrets
import shutil
import tempfile
import threading
from difflib import SequenceMatcher
from pathlib import Path

from fieldwright.pipeline.environment import read_text
from fieldwright.records.errors import Abort

_KEY = secrets.token_bytes(32)  # a bare hash would let its holder try out guesses at a password in the file
_WRITING = threading.Lock()


class Changed(Abort):
    """The file is no longer the one that an edit was made for."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} has changed since it was opened, so nothing was saved", "Load it again.")


class StoredText:
    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name = path.resolve(), name
        self.content = path.read_bytes() if path.is_file() and os.access(path, os.R_OK) else b""
        self.text = read_text(path, name)  # its line ends are all \n
        self.version = version_of(self.content)

    def encoded(self, text: str) -> bytes:
        """A line that stays keeps its own end, and a new one gets the file's usual."""
        mark = codecs.BOM_UTF8 if self.content.startswith(codecs.BOM_UTF8) else b""
        old, new = self.content.removeprefix(mark).splitlines(keepends=True), text.encode().split(b"\n")
        bare = [line.rstrip(b"\r\n") for line in old]
        ends = [line[len(own) :] for line, own in zip(old, bare, strict=True)]
        usual = max((b"\n", b"\r\n", b"\r"), key=ends.count)
        given = [usual] * len(new)
        if set(ends) - {usual, b""}:
            for a, b, size in SequenceMatcher(None, bare, new, autojunk=False).get_matching_blocks():
                given[b : b + size] = [end or usual for end in ends[a : a + size]]
        return mark + b"".join(map(bytes.__add__, new[:-1], given)) + new[-1]

    def save(self, content: bytes) -> None:
        try:
            with _WRITING, tempfile.TemporaryDirectory(prefix=".", dir=self.path.parent) as folder:
                (new := Path(folder, "new")).write_bytes(content)
                shutil.copymode(self.path, new)
                if self.path.read_bytes() != self.content:
                    raise Changed(self.name)
                os.replace(new, self.path)
        except OSError as error:
            raise Abort(f"cannot write to {self.name}: {error.strerror}") from None


def version_of(content: bytes) -> str:
    return hmac.new(_KEY, content, "sha256").hexdigest()[:32]
