"""A successful reply, turned into records."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from fieldwright.connectors.http.answer import Answer, body_of, check_graphql
from fieldwright.connectors.http.client import Reply
from fieldwright.connectors.http.templates import Snippets, Template
from fieldwright.records.errors import Abort, RecordError
from fieldwright.records.values import BOOKKEEPING, Record, as_text
from fieldwright.records.where import Where
from fieldwright.steps.http.attachments import Downloads
from fieldwright.steps.http.builder import PARAMS
from fieldwright.steps.http.config import HttpConfig
from fieldwright.steps.http.job import Job

_PARAMS = (*PARAMS, "data", "response")


@dataclass(slots=True)
class Page:
    body: Any
    picked: list[Any]  # by `data_field`: what paging counts
    output: Any
    next: Any  # what `next_page` gave
    marked: bool  # the output may hold bookkeeping

    @property
    def items(self) -> list[Any]:
        output = self.output
        return list(output) if isinstance(output, list | tuple) else [] if output is None else [output]


class Reader:
    downloads: Downloads | None = None
    most_bytes: float  # that code may load of a download

    def __init__(self, config: HttpConfig, where: Where, snippets: Snippets) -> None:
        self._config = config
        self._data_field = snippets.optional(config.data_field, where / "data_field", _PARAMS)
        self._next_page = snippets.optional(config.next_page, where / "next_page", _PARAMS)
        self._post_process = snippets.optional(config.post_process, where / "post_process", (*_PARAMS, "output"))
        self._filename = config.filename and Template(config.filename, where / "filename", snippets, PARAMS)
        self._codes = [one.code for one in (self._data_field, self._next_page, self._post_process) if one and one.code]
        self.keeps_values = any(code.usage.may_change("instance_env") for code in self._codes)
        self._may_mark = any("record" in code.names or BOOKKEEPING in code.source for code in self._codes)

    def read(self, job: Job) -> Page:
        config, reply = self._config, job.reply
        assert reply is not None
        body: Any
        output: Any
        if self.downloads and job.part:
            answer, body, output = self._download(job, reply, self.downloads)
        else:
            body = body_of(reply, config)
            check_graphql(reply, body, config)
            answer = Answer(reply, body, config.include_headers)
            output = answer.plain_value()
        if self.keeps_values:  # as a login does
            reply.client.spotter.look(reply.headers)
            reply.client.spotter.look_into(body)
        arguments = (job.record, job.index, answer.plain_value(), answer)
        if reply.status == 204 and config.pages and not config.include_headers:  # how some APIs say "no records"
            return Page(None, [], None, None, False)
        if self._data_field:
            output = _unwrapped(self._data_field.run(*arguments))
        picked = output if self._data_field else body
        picked = list(picked) if isinstance(picked, list | tuple) else [picked] if picked else []
        if (
            config.paginate
            and config.paginate.type in ("offset", "page")
            and not self._data_field
            and isinstance(body, dict)
        ):
            raise Abort(
                f"paging by {config.paginate.type} cannot tell which part of the answer holds the records",
                "Set data_field.",
            )
        following = self._next_page.run(*arguments) if self._next_page else None
        if self._post_process:
            result = _unwrapped(self._post_process.run(*arguments, output))
            output = result if isinstance(result, dict | list) else output
        return Page(body, picked, output, following, self._may_mark or BOOKKEEPING.encode() in reply.content)

    def records(self, page: Page) -> list[Record]:
        """A list is several records, and what is no record becomes one."""
        name = "value" if self._config.response_type in ("json", "xml") else "content"
        return [item if isinstance(item, dict) else {name: item} for item in page.items]

    def _download(self, job: Job, reply: Reply, downloads: Downloads) -> tuple[Answer, bytes | None, Record]:
        assert job.part is not None
        name = as_text(self._filename.value(job.record, job.index)) if self._filename else None
        path, record = downloads.keep(job.part, reply, name)
        body = None
        if any("data" in code.usage.loaded for code in self._codes):
            if record["size"] > self.most_bytes:
                remedy = (
                    "Use `output`, the file's record, in place of `data`; or raise the connector's max_response_mb."
                )
                raise RecordError(f"{record['filename']} is too large to load into `data`", remedy, final=True)
            body = path.read_bytes()
        answer = Answer(reply, body, self._config.include_headers, path)
        return answer, body, {"headers": answer.headers, "response": record} if self._config.include_headers else record


def _unwrapped(value: Any) -> Any:
    return value.plain_value() if isinstance(value, Answer) else value
