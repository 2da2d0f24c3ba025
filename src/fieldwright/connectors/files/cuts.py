"""Places at which a large text file can be cut, so that several processes each read a part."""

from __future__ import annotations

import re
from pathlib import Path

from fieldwright.ports import Cut

_BARE_RETURN = re.compile(rb"\r(?!\n)")
SMALLEST_PART = 4 << 20  # bytes; for less, a process is not worth starting


def cuts_in(path: Path, parts: int) -> list[Cut]:
    """The starts of lines, evenly spread. None in a file with a bare carriage return, which also ends a line."""
    size = path.stat().st_size
    parts, lines, cuts = min(parts, size // SMALLEST_PART), 1, []
    with path.open("rb") as file:
        for part in range(1, parts):
            while (left := size * part // parts - file.tell()) > 0:
                block = file.read(min(left, 1 << 18)) + file.readline(1 << 20)
                if not block.endswith(b"\n") or _BARE_RETURN.search(block):
                    return []
                lines += len(block) - len(block.replace(b"\n", b""))  # twice as quick as `count`
            cuts.append(Cut(file.tell(), lines))
    return cuts if len({cut.offset for cut in cuts} - {size}) == len(cuts) else []
