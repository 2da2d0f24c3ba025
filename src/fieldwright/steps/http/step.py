"""The `http` step: one request for each record, or the pages of a source."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from itertools import chain
from typing import Any

from fieldwright.connectors.http.client import Client, Reply
from fieldwright.connectors.http.connector import HttpConnector
from fieldwright.connectors.http.credentials import is_credential
from fieldwright.connectors.http.paging import Pager, PagingSettings
from fieldwright.connectors.http.signposts import sign_of_more
from fieldwright.connectors.http.templates import Snippets
from fieldwright.expressions.python import Code, unreadable_source
from fieldwright.records.batch import Batch
from fieldwright.records.errors import CONTROL, Abort, RecordError, SkipRecord
from fieldwright.records.values import ACTION, ERROR, Record
from fieldwright.steps.base import Step
from fieldwright.steps.http.attachments import Downloads
from fieldwright.steps.http.builder import Builder
from fieldwright.steps.http.changes import Changes
from fieldwright.steps.http.config import HttpConfig
from fieldwright.steps.http.job import Job
from fieldwright.steps.http.once import Once
from fieldwright.steps.http.reader import Page, Reader
from fieldwright.steps.http.receipts import Receipts
from fieldwright.steps.http.sender import Sender
from fieldwright.steps.incremental import Incremental

_READS_AT_ONCE = 8
_SAVED_AT_ONCE = 100


class HttpStep(Step[HttpConfig]):
    """Sends a request for each record, or reads an API as a source."""

    Config = HttpConfig

    def prepare(self) -> None:
        config = self.config
        self.site.connector(config.connector, self.where / "connector", HttpConnector, "send HTTP requests")
        self._snippets = Snippets(lambda *field: self.site.attempt(Code, *field))
        self._builder = Builder(config, self.where, self._snippets)
        self._asks = {name for code in self._snippets.codes for name in code.names}
        if config.writes and self._asks & {"data", "input"} and not self._asks & {"record", "index"}:
            problem = "a request goes out for each record, so this one would send the whole batch once for each"
            remedy = "Put a code step before it, with per: batch and {'items': data}, and send record.items."
            self.site.problem(self.where, problem, remedy)
        self._reader = Reader(config, self.where, self._snippets)
        self.codes += self._snippets.codes
        self._path = f"/{config.path.lstrip('/')}" if isinstance(config.path, str) else ""
        self._label = f"{config.method} {self._path}".strip()
        self._sender: Sender | None = None
        self.effect, self.repeatable, self.fans_out = config.writes, config.repeatable, config.into is None
        self.source = config.pages and config.into is None

    @property
    def _remembers(self) -> bool:
        config = self.config
        replaces = self.effect and config.method == "PUT" and self._builder.names_record and not config.pages
        return bool(config.send_if_changed or replaces)

    def start(self) -> None:
        config, run = self.config, self.run
        connector: HttpConnector = run.connector(config.connector)
        self._client: Client = connector.client
        # A first step is the source, unless it works through the run's input record by record.
        has_input = run.retrying or run.host.namespace(["initial_data"])["initial_data"] is not None
        self._opens = run.opens and not (has_input and ("record" in self._asks or config.into or self.effect))
        self._streams = self.source or self._opens
        self.source = self._opens if run.opens else self.source
        self._snippets.bind(run.namespace)
        self._incremental = config.incremental and Incremental(config.incremental, run)
        self._changes = None
        if self._remembers:
            self._changes = Changes(config.send_if_changed, connector.identity, self._builder, run)
        self._receipts = Receipts(self._client, run.state, run.retrying)
        self._reader.most_bytes = connector.config.max_response_mb * 1e6
        if config.response_type == "raw":
            self._reader.downloads = Downloads(run.host, config.download_to)
        in_turn = config.writes or ("instance_env" in self._asks and self._reader.keeps_values)
        self._width = config.concurrency or (1 if in_turn else _READS_AT_ONCE)
        logs_in = bool(connector.auth) or self._builder.logs_in or any(map(is_credential, connector.config.headers))
        self._sender = Sender(config, self._client, self.retry_pattern, self._width, logs_in)
        if self.effect and not self.repeatable and run.notes:
            self._sender.once = Once(run.notes, self._client)
        self._count = 0
        self._unread: set[tuple[str, int]] = set()  # the rows whose last attempt failed

    def process(self, batch: Batch) -> Iterator[Batch]:
        self.source = self._streams  # set late, since a flow hands no list of input to a source
        for part in self._changes.runs(batch) if self._changes else (batch,):
            for made in self._process(part):
                if self._incremental:
                    self._incremental.observe(made)
                yield made

    def commit(self) -> None:
        self._receipts.commit()
        # The cursor is that of all records, so it must not pass what one of them has yet to read.
        if self._incremental and not (self._unread or self.run.retrying or self.run.failed_earlier):
            self._incremental.commit()

    def close(self) -> None:
        if self._sender:
            self._sender.close()

    # In jobs

    def cannot_split(self) -> str:
        config = self.config
        if self.source or config.incremental:
            return "it reads a source, page after page"
        return "its files are on one machine only" if config.files or config.response_type == "raw" else ""

    @property
    def _addresses_records(self) -> bool:
        return self._remembers or (self.effect and self.config.method != "POST" and self._builder.names_record)

    def has_ties(self) -> bool:
        return self._addresses_records or self.config.idempotency_key is not None

    def ties(self, batch: Batch) -> list[list[Hashable]]:
        """Two records with one idempotency key must meet, or the server would drop the second without a word."""
        keys = (self._builder.key_of(record, index) for _, record, index in batch.numbered())
        found: list[list[Hashable]] = [[("idempotency", key)] if key else [] for key in keys]
        if self._addresses_records:
            changes = self._changes or Changes(None, "", self._builder, self.run)
            for own, slot in zip(found, changes.slots(batch), strict=True):
                own.append(slot)
        return found

    def for_jobs(self) -> Any:
        return self._client.cookies()

    def as_job(self, given: Any) -> None:
        self._client.take_cookies(given)

    def job_account(self) -> None:
        if self._sender and self._sender.once:
            self._sender.once.begin_job()

    def _process(self, batch: Batch) -> Iterator[Batch]:
        sender = self._sender
        assert sender is not None
        rows: list[Record] = []
        picks: list[int] = []
        try:
            for job in sender.each(self._jobs(batch, sender)):
                try:
                    if job.call and self.source:
                        yield from self._read(batch, job, sender)
                    else:
                        made = self._results(batch, job, sender)
                        rows += made
                        picks += [job.i] * len(made)
                        self.run.advance(1)
                except Abort as error:  # requests in flight still end, so that what they wrote is remembered
                    sender.halted = sender.halted or error
                    if not self.effect:
                        raise
        finally:
            if self._changes:
                self._changes.save()
        if sender.halted:
            raise sender.halted
        if rows:
            yield batch.derive(rows, picks)

    def _jobs(self, batch: Batch, sender: Sender) -> Iterator[Job]:
        withheld = self.effect and self.run.host.planning
        for i, record, index in batch.numbered():
            if sender.halted:
                return
            job = Job(i, record, index)
            if self._unread:
                self._unread.discard((batch.position(i), index))
            try:
                self._prepare(job, batch)
            except Exception as error:
                # Code in a plan may lack what an earlier, withheld request would have given it.
                certain = isinstance(error, CONTROL) or (isinstance(error, RecordError) and error.final)
                job.error = error if certain or not withheld else None
            if withheld and not job.error and not job.unchanged:
                self.run.host.withhold(self._label)
                job.call = None
            yield job

    def _prepare(self, job: Job, batch: Batch) -> None:
        if self._changes:
            self._changes.check_key(job.record)
        call = self._builder.call(self._client, job.record, job.index)
        if self._changes:
            self._changes.check(batch.position(job.i), job, call)
            if job.unchanged:
                self.run.count("unchanged")
                job.record = {**job.record, ACTION: "unchanged"}
                return
        if self.config.pages:
            job.pager = Pager(self.config.paginate or PagingSettings.model_validate({}), self._client, call)
        job.call = job.pager.call if job.pager else call
        if self._reader.downloads:
            job.part = self._reader.downloads.reserve()
        elif self.effect and self.run.retrying:
            job.reply = self._receipts.find(batch.position(job.i), job.call)
            job.received = job.reply is not None
        if self._sender and self._sender.once and job.reply is None:
            self._sender.once.recall(batch, job)

    def _results(self, batch: Batch, job: Job, sender: Sender) -> list[Record]:
        """What takes the place of one input record."""
        if job.call is None:
            return self._failed(batch, job) if job.error else [job.record]
        pages = list(self._pages(batch, job, sender))
        if job.error:
            if pages and self._passes(job):
                [job.record] = self._made(job, pages)
            return self._failed(batch, job)
        made = self._made(job, pages)
        if not made:
            self.run.fail(batch, job.i, SkipRecord("the answer held no records"))
        return made

    def _read(self, batch: Batch, job: Job, sender: Sender) -> Iterator[Batch]:
        """Streams the pages as new input."""
        pages = self._pages(batch, job, sender)
        for group in ([page] for page in pages) if self.config.into is None else [list(pages)]:
            if group and (rows := self._made(job, group)):
                marked = rows[0] is job.record or bool(self.config.into) or any(page.marked for page in group)
                yield self._batch(rows, marked)
        if job.error and (rows := self._failed(batch, job)):
            yield self._batch(rows, True)

    def _batch(self, rows: list[Record], marked: bool) -> Batch:
        first, self._count = self._count + 1, self._count + len(rows)
        return Batch.read(self.config.connector + self._path, range(first, self._count + 1), rows, marked=marked)

    def _made(self, job: Job, pages: list[Page]) -> list[Record]:
        into, output = self.config.into, pages[0].output
        if into is not None:
            if self.config.pages:
                output = [item for page in pages for item in page.items]
            return [{**job.record, into: output}]
        records = self._reader.records(pages[0])
        # A write, or a request that only checks something, leaves the record as it was.
        return [job.record] if not records and (self.effect or (output is None and not self.source)) else records

    def _pages(self, batch: Batch, job: Job, sender: Sender) -> Iterator[Page]:
        """The job's pages, usually one. A failure that is only this record's is left in `job.error`."""
        pager = job.pager
        vital = self._opens
        current = job
        while (page := self._page(batch, current, sender, vital)) is not None:
            assert current.reply is not None
            if pager is None or not pager.advance(current.reply, page.body, page.picked, page.next):
                if pager is None and self._opens and not self.effect:
                    self._note_more(current.reply, page)
                yield page
                return
            current, vital = Job(job.i, job.record, job.index, pager.call), True
            coming = None if self.effect else sender.ahead(current)
            yield page
            current = coming.result() if coming else sender.send(current)
        job.error, job.reply = current.error, current.reply
        if pager and pager.number > 1:
            self.run.note(f"paging stopped at a page that failed, so {self._label} was not read to its end")
        if self.source and not self.effect:
            self.run.read_partly("a request ended in an error", cut_short=True)

    def _note_more(self, reply: Reply, page: Page) -> None:
        if sign := sign_of_more(reply, page.body, page.picked):
            self.run.note(f"only the first page was read, though {sign!r} says that there are more. Set paginate")
            self.run.read_partly("only the first page was read")

    def _page(self, batch: Batch, job: Job, sender: Sender, vital: bool) -> Page | None:
        sender.check_reachable(job)
        for _ in chain([None], sender.insist(job)):
            if (page := self._attempt(batch, job)) or not vital or self._passes(job) or isinstance(job.error, CONTROL):
                return page
            if (rule := self.run.rule_for(batch, job.i, job.error or Exception())) in ("continue", "skip"):
                return None
            if rule:
                break
        raise unreadable_source(job.error or Exception())

    def _attempt(self, batch: Batch, job: Job) -> Page | None:
        """Reads the reply, and notes what the request did outside."""
        page, taken = None, job.error is None
        if taken:
            try:
                page = self._reader.read(job)
            except Exception as error:
                job.error = error
        if job.part:
            job.part.unlink(missing_ok=True)
        if self.effect and job.left:
            self.run.host.irreversible(self._label)
        if self._changes:
            self._changes.remember(batch.position(job.i), job)
            self._changes.save(at_least=self._width if self.config.send_if_changed else _SAVED_AT_ONCE)
        if self.effect and taken:
            self._receipts.settle(batch.position(job.i), job)
        return page

    def _passes(self, job: Job) -> bool:
        return job.reply is not None and job.reply.status in self.config.non_failing

    def _failed(self, batch: Batch, job: Job) -> list[Record]:
        error = job.error
        assert error is not None
        if self._sender and self._sender.once:
            self._sender.once.failed(job)
        if not isinstance(error, SkipRecord):
            self._unread.add((batch.position(job.i), job.index))
        if isinstance(error, RecordError) and self._passes(job):
            noted: dict[str, Any] = {"error_source": "http", "error_code": error.code, "error_details": error.details}
            return [{**job.record, ERROR: {**noted, "message": error.message}}]
        self.run.fail(batch, job.i, error)
        return []
