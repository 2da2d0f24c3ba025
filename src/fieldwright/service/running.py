"""Carries out an order for a run: the run itself, its reply, its notices, and the replays that follow it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from functools import partial

from fieldwright.engine import commands, history, staging
from fieldwright.engine.duty import Changed, Driver, Duty, Ended, Worker, refuse_deadly
from fieldwright.engine.execution import Execution
from fieldwright.engine.host import open_store, vault_of
from fieldwright.engine.job_format import restored
from fieldwright.engine.options import Options
from fieldwright.engine.replaying import keep_context, keep_input
from fieldwright.engine.report import Kind
from fieldwright.pipeline.definition import Definition
from fieldwright.records.errors import Abort
from fieldwright.records.values import Record
from fieldwright.service.deliveries import Deliveries
from fieldwright.service.home import Home, Texts
from fieldwright.service.logs import log
from fieldwright.service.notices import notify
from fieldwright.service.orders import Request, RunOrder
from fieldwright.service.replies import plain_reply, shaped_reply
from fieldwright.store import codec
from fieldwright.store.plans import Plans
from fieldwright.store.spaces import Address, Values

Work = Callable[[Execution], None]


class Running:
    def __init__(self, order: RunOrder, home: Home, worker: Worker, driver: Driver) -> None:
        self._order, self._home, self._worker, self._driver = order, home, worker, driver
        self._reply: Record | None = None
        self.was_cut_short = False

    def _definition(self, texts: Texts | None = None) -> Definition:
        if texts is None and self._order.texts:
            with self._home.store() as store:
                texts = store.vault.unpack(self._order.texts.encode())
        return self._home.load(self._order.file, self._order.env, texts)

    def carry_out(self, answer: Callable[[Record], None]) -> Record | None:
        """For a caller who waits, gives the reply; `answer` gets that before any notice is sent."""
        order, deliveries = self._order, Deliveries(self._home)
        if order.keyed and (first := deliveries.answer(order.run)) is not None:
            return first
        definition = self._definition()
        report: Record = {"status": "success"}
        if not order.only_retries:
            request = restored(Request, vault_of(definition).unpack(order.request.encode()))
            report = self._perform(order.run, order.kind, request, partial(_work, order.kind, request))
            if order.awaited:
                self._reply = self._reply or plain_reply(report)
                answer(self._reply)
            notify(definition, report)
        self.was_cut_short = report["status"] in ("failed", "cancelled")
        if order.retry_failures and not self.was_cut_short:
            self._replay(definition)
        if order.keyed:
            deliveries.keep_answer(order.run, self._reply or {})
        return self._reply

    def _perform(self, run: str, kind: Kind, request: Request, work: Work, texts: Texts | None = None) -> Record:
        order, definition = self._order, self._definition(texts)
        about = {"pipeline": definition.name, "environment": definition.environment, "run": run}
        options = Options(request.arguments, request.input, request.flows, request.batch, request.since)
        options.force_prune, options.on_log = request.force_prune, partial(_log_line, about)
        options.on_records = None if order.awaited else lambda _: None
        changed = {} if request.changed_fields is None else {"fields": request.changed_fields}
        duty = Duty(run, order.trigger, self._worker, self._driver, changed, order.awaited)
        has_payload = request.input is not None or bool(request.arguments)
        duty.delivered = has_payload and order.trigger.startswith("webhook") and not order.awaited
        execution = Execution(definition, kind, options, duty=duty)
        execution.output = [] if order.reply else None

        def shape() -> None:
            self._reply = shaped_reply(execution, order.reply) if order.reply else None

        try:
            report = execution.perform(partial(_unless_deadly, work, execution), shape).as_dict()
        except Changed as begun:
            return self._perform(run, kind, request, work, begun.texts)
        except Ended:
            with closing(open_store(definition)) as store:
                return history.summary(store.runs.of_any_pipeline(run) or store.runs.named(run))
        if not execution.number:  # nothing but the order knows of this run
            raise Abort(report["error"])
        level = {"failed": "error", "partial": "warning"}.get(report["status"], "info")
        facts = {name: report[name] for name in ("kind", "trigger", "status", "error", "counts", "seconds")}
        log(level, "the run has ended", **about, **facts)
        return report

    def _replay(self, definition: Definition) -> None:
        """Run by run, so that a row which aborts its replay holds no others back for longer than it has attempts."""
        order = self._order
        with closing(open_store(definition, worker=self._worker.id)) as store:
            tries = store.space(Values, Address(scope=definition.scope, name="replays"))
            counted, waiting = tries.everything(), store.failures.runs_with_harmless()
            tries.forget(list(counted.keys() - waiting))
            for born in waiting:
                count, last = counted.get(born, (0, None))
                count += last != order.run  # a worker that takes this order over goes on with the same attempt
                if born == order.run or count > order.retry_failures:
                    continue
                tries.put_many({born: (count, order.run)})
                run = order.run[:16] + codec.digest(f"{order.run} {born}".encode())[:12]
                work = partial(commands.retry, run_id=born, only_harmless=True)
                report = self._perform(run, "retry", Request(), work)
                if count == order.retry_failures:
                    notify(definition, report)
                if report["status"] in ("failed", "cancelled"):
                    break


def _unless_deadly(work: Work, execution: Execution) -> None:
    try:
        refuse_deadly(execution.deaths, "run")
    except Abort as error:
        keep_input(execution, error)
        keep_context(execution)
        raise
    work(execution)


def _work(kind: Kind, request: Request, execution: Execution) -> None:
    if kind == "extract":
        staging.extract(execution)
    elif kind != "run":
        (commands.undo if kind == "undo" else commands.retry)(execution, request.run)
    elif request.planned:
        Plans(execution.store).copy(str(execution.report.run), file := execution.scratch() / "reviewed.plan")
        commands.apply_plan(execution, file)
    else:
        commands.run(execution)


def _log_line(about: Record, line: Record) -> None:
    if line["level"] in ("info", "warning", "error"):
        log(line["level"], line["message"], **about, step=line["step"])
