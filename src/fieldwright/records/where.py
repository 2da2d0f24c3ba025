"""A place in a pipeline file, and a finding about it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

KeyPath = tuple[str | int, ...]


class Mark(NamedTuple):
    """Where one entry of a YAML document stands."""

    line: int
    text_line: int  # where its text begins: one line down for a `|` block
    key: Any = None  # the key with its YAML type; documents hold every key as the text typed
    text: str | None = None  # a setting that is a fraction, as typed: 1.10 forgets its last digit


@dataclass(frozen=True)
class Where:
    """Prints as `file:line`. `where / "fields" / "name"` goes deeper."""

    file: str = "<mapping>"
    path: KeyPath = ()
    marks: Mapping[KeyPath, Mark] = field(default_factory=dict, repr=False, compare=False)

    def __truediv__(self, key: str | int) -> Where:
        return Where(self.file, (*self.path, key), self.marks)

    @property
    def mark(self) -> Mark:
        """The mark of this entry, or of the nearest one around it that was written down."""
        for end in range(len(self.path), -1, -1):
            if found := self.marks.get(self.path[:end]):
                return found
        return Mark(0, 0)

    def __str__(self) -> str:
        line = self.mark.line
        return f"{self.file}:{line}" if line else self.file


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong with a pipeline file. A warning stops no run."""

    where: str
    message: str
    remedy: str = ""
    warning: bool = False

    def __str__(self) -> str:
        head = f"{self.where}  {'warning: ' if self.warning else ''}{self.message}"
        return f"{head}\n  {self.remedy}" if self.remedy else head
