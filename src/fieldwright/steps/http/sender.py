"""Each record's request: built on the engine's thread, sent from any, and judged by its status."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from fieldwright.connectors.http import bodies
from fieldwright.connectors.http.answer import failure, refused_login
from fieldwright.connectors.http.client import Client, Reply
from fieldwright.connectors.http.credentials import is_credential
from fieldwright.connectors.http.paging import Pager
from fieldwright.connectors.http.pool import in_order
from fieldwright.connectors.http.request import Call, Request
from fieldwright.connectors.http.templates import Snippets, Template
from fieldwright.connectors.http.wire import NotSent
from fieldwright.records.errors import Abort, InDoubt, RecordError, Unreachable
from fieldwright.records.values import Record, as_text, is_blank, show
from fieldwright.records.where import Where
from fieldwright.steps.http.attachments import FILE_KEYS, upload
from fieldwright.steps.http.config import HttpConfig

if TYPE_CHECKING:
    from fieldwright.steps.http.once import Once

PARAMS = ("record", "index")
_UNREACHED = 20  # requests in a row that could not connect, after which the server counts as gone
IN_DOUBT = (
    "It may have reached the server, so it was not sent again. Look there before you run fieldwright retry. "
    "If the API takes one, set idempotency_key."
)


@dataclass(slots=True)
class Job:
    """One record's request. Once sent, it has a `reply`, an `error`, or both."""

    i: int
    record: Record
    index: int
    call: Call | None = None
    pager: Pager | None = None
    reply: Reply | None = None
    error: Exception | None = None
    mark: str | None = None  # for `send_if_changed`
    part: Path | None = None  # where a download goes
    received: bool = False  # the reply is that of an earlier run
    unconnected: bool = False
    left: bool = False  # the server may have acted on it
    unchanged: bool = False
    slot: str = ""  # under which `Once` notes it


class Builder:
    def __init__(self, config: HttpConfig, where: Where, snippets: Snippets) -> None:
        self._config = config
        self._request = Request(config, where, snippets, PARAMS)
        self._files = {name: Template(v, where / "files" / name, snippets, PARAMS) for name, v in config.files.items()}
        key = config.idempotency_key
        self._key = None if key is None else Template(key, where / "idempotency_key", snippets, PARAMS)
        self._key_owners: dict[int, int] = {}  # hashes: of each idempotency key, and of its record

    @property
    def logs_in(self) -> bool:
        """It sends a credential that is the same for every record."""
        sent = [*self._request.headers.items(), *self._request.query]
        return any(is_credential(name) and "record" not in template.names for name, template in sent)

    @property
    def names_record(self) -> bool:
        """Each record has an address of its own."""
        return any("record" in template.names for _, template in (("", self._request.path), *self._request.query))

    def target(self, record: Record, index: int) -> object:
        return self._request.target((record, index))

    def call(self, client: Client, record: Record, index: int) -> Call:
        config = self._config
        call = self._request.call(client, (record, index), config.repeatable, encode=not self._files)
        if self._key:
            call.headers[config.idempotency_header] = self._idempotency_key(self._key, record, index)
        if self._files:
            call.parts = list(self._fields(call.value))
            for name, template in self._files.items():
                value = template.value(record, index)
                call.parts += [
                    upload(client.host, name, one) for one in (value if isinstance(value, list) else [value])
                ]
        return call

    def _fields(self, value: object) -> Iterator[tuple[str, None, bytes, str | None]]:
        kind = self._config.request_type
        if kind == "form" and isinstance(value, dict):
            if self._config.body is None:  # the record is the body, and may be the file too
                value = {k: v for k, v in value.items() if k not in (*FILE_KEYS, *self._files)}
            yield from ((name, None, text.encode(), None) for name, text in bodies.form_fields(value))
        elif value is not None:
            yield "body", None, bodies.encoded(value, kind), bodies.content_type(kind)

    def _idempotency_key(self, template: Template, record: Record, index: int) -> str:
        if is_blank(key := template.value(record, index)):
            raise RecordError("idempotency_key is empty", "Correct the row.", final=True)
        remedy = 'Make it of the fields that identify the request, such as "order-{record.number}".'
        if not self._key_owners and template.value(record, index) != key:
            raise Abort("idempotency_key is new at each attempt, so the server would take a repeat twice", remedy)
        owner = hash(repr(record))
        if self._key_owners.setdefault(hash(as_text(key)), owner) != owner:
            if "record" not in template.names:
                raise Abort("idempotency_key is the same for every record, so the server would drop this one", remedy)
            message = f"an earlier record has the idempotency_key {show(key, 60)}, so the server would drop this one"
            raise RecordError(message, remedy, final=True)
        return as_text(key)


class Sender:
    def __init__(self, config: HttpConfig, client: Client, pattern: Sequence[float], width: int, logs_in: bool) -> None:
        self.halted: Abort | None = None  # once set, nothing more is sent
        self.once: Once | None = None
        self._config, self._client, self._pattern, self._width = config, client, pattern, width
        self._logs_in = logs_in
        self._pool = ThreadPoolExecutor(width, "http")
        self._unreached = _UNREACHED  # until the server has answered once

    def each(self, jobs: Iterable[Job]) -> Iterator[Job]:
        """The jobs in order, each sent unless it has ended already."""
        if self._width == 1:
            return map(self.send, jobs)
        return (job for job, _ in in_order(self._pool, self.send, jobs, 4 * self._width))

    def ahead(self, job: Job) -> Future[Job]:
        return self._pool.submit(self.send, job)

    def send(self, job: Job) -> Job:
        if job.call is None or job.reply or job.error:
            return job
        once = self.once if job.slot else None
        try:
            if self.halted:
                raise self.halted
            self._client.host.checkpoint()
            if once:
                once.leaves(job)
            job.reply = job.call.send(self._client, job.part)
            job.left = not 400 <= job.reply.status < 500  # only a 4xx says that nothing was done
            job.error = self._judged(job.reply, job.call, job.left)
        except InDoubt as error:
            job.left = True
            job.error = RecordError(error.message, IN_DOUBT, source="http", final=True)
        except Unreachable as error:
            job.left = not isinstance(error, NotSent)
            job.unconnected = not job.left and self._client.owns(job.call.url)
            job.error = RecordError(error.message, error.remedy, source="http")
        except Abort as error:
            self.halted = job.error = error
        except Exception as error:
            job.error = error
        if once:
            once.ended(job)
        return job

    def insist(self, job: Job) -> Iterator[None]:
        """Sends the job again after each wait of the retry pattern, for as long as the caller goes on."""
        for seconds in self._pattern:
            if not isinstance(job.error, RecordError) or job.error.final:
                return
            time.sleep(seconds)
            job.reply, job.error, job.unconnected = None, None, False
            self.send(job)
            yield

    def check_reachable(self, job: Job) -> None:
        """Raises `Abort` for a server that never answered, or has stopped, and stays so through the retry pattern."""
        self._unreached += job.unconnected
        if job.unconnected and self._unreached >= _UNREACHED:
            for _ in self.insist(job):
                if not job.unconnected:
                    break
            if job.unconnected and isinstance(job.error, RecordError):
                raise Abort(job.error.message, job.error.remedy)
        if job.reply:
            self._unreached = 0

    def close(self) -> None:
        self.halted = self.halted or Abort("the run has ended")
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _judged(self, reply: Reply, call: Call, left: bool) -> RecordError | None:
        if reply.status < 300:
            return None
        error = failure(reply, call.method)
        if reply.status in self._config.non_failing:
            return error
        if reply.status == 401 and self._logs_in and self._client.owns(reply.url):
            raise refused_login(error)
        if left and not call.repeatable:
            error.final, error.remedy = True, error.remedy or IN_DOUBT
        elif self._pattern:
            self._client.heed(reply)
        return error
