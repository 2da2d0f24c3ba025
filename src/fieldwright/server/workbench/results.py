"""What the pages of a plan, an undo preview and a past run share: their tabs, and their downloads."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import Depends
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from fieldwright.api.changes import Filter
from fieldwright.api.paging import page_of
from fieldwright.api.results import Listing, Result

Format = Literal["xlsx", "csv", "jsonl"]


@dataclass
class View:
    """The part of a result that an address asks for."""

    tab: Literal["", "changes", "failures", "records", "steps", "log"] = ""
    page: int = 1
    action: str = ""
    resource: str = ""
    field: str = ""
    key: str = ""
    cause: int = 0  # counted from 1; without it, all causes
    level: str = ""
    text: str = ""

    def context(self, result: Result, order: tuple[str, ...], records: int = 0) -> dict[str, Any]:
        """What `result.html` needs. Unless the address names a tab, it opens the first in `order` that has content."""
        sizes = {"changes": result.changed, "failures": result.failed, "records": records}
        asked = self.tab if records or self.tab != "records" else ""
        tab: str = asked or next((name for name in order if sizes[name]), "steps")
        found: dict[str, Any] = {"result": result, "report": result.report, "view": self, "tab": tab, "sizes": sizes}
        found["chosen"] = asdict(self) | {"tab": tab, "cause": self.cause or None}
        if tab == "changes":
            found["page"] = result.changes.page(self.page, Filter(self.action, self.resource, self.field, self.key))
        elif tab == "failures" and 0 < self.cause <= len(result.causes):
            cause = result.causes[self.cause - 1]
            found |= {"cause": cause, "page": result.failures(cause, self.page)}
        elif tab == "failures":
            found |= {"cause": None, "page": page_of(result.causes, self.page, 10)}
        elif tab == "log":
            found["page"] = result.log(self.page, self.level, self.text)
        return found


Viewed = Annotated[View, Depends()]


def download(result: Result, what: Listing, format_: Format) -> FileResponse:
    return attachment(f"{what}-{result.report['run']}.{format_}", lambda file: result.export(what, file))


def attachment(name: str, write: Callable[[Path], None]) -> FileResponse:
    folder = Path(tempfile.mkdtemp(prefix="fieldwright-"))
    file = folder / name
    try:
        write(file)
        file.touch()
    except BaseException:
        shutil.rmtree(folder)
        raise
    return FileResponse(file, filename=file.name, background=BackgroundTask(shutil.rmtree, folder))
