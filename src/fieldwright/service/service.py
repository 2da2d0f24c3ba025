"""The worker that also owns the folder: it follows the files, keeps their schedules, and takes orders for runs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from fieldwright.api import Pipeline
from fieldwright.engine import history
from fieldwright.engine.host import open_store, vault_of
from fieldwright.engine.job_format import stored
from fieldwright.engine.report import all_counts
from fieldwright.pipeline.definition import Definition, step_path
from fieldwright.pipeline.loading import load_definition
from fieldwright.pipeline.triggers import CronTrigger
from fieldwright.records.errors import Abort, NotFound, SetupError
from fieldwright.records.values import Record
from fieldwright.service.catalog import Catalog, Entry, Hook
from fieldwright.service.claims import Claim
from fieldwright.service.deliveries import Deliveries
from fieldwright.service.orders import OrderKind, Request, RunOrder, Tick, new_run_id
from fieldwright.service.queues import Schedule, job_queue
from fieldwright.service.worker import Worker
from fieldwright.store import codec
from fieldwright.store.plans import Plans
from fieldwright.store.runs import Runs

_MOST_LISTED = 1000  # of the runs that wait


class Service(Worker):
    """Call `open`, and in the end `close`. Wherever `env` is None, the server's own applies."""

    role = "server"

    def __init__(self, folder: str | Path, env: str | None = None) -> None:
        super().__init__(folder)
        self.env = env
        self.catalog = Catalog(self.home, env, self._follow)

    def _tend(self) -> None:
        self.catalog.refresh()
        super()._tend()

    def _follow(self, claims: list[Claim]) -> None:
        self._schedule(claims)
        for definition in (entry.served for entry in self.catalog.entries() if entry.served):
            for flow in definition.flows:
                for step in flow.steps:
                    if step.settings.queue:
                        self.queues.limit(
                            job_queue(definition.scope, step_path(flow.name, step.label)), step.settings.queue
                        )

    def _schedule(self, claims: list[Claim]) -> None:
        wanted = {}
        for claim in claims:
            if isinstance(cron := claim.trigger, CronTrigger):
                request = Request(flows=list(cron.flows), arguments=dict(cron.arguments))
                order = _order(claim.file, claim.definition, cron.label, request)
                order.run, order.retry_failures, order.only_retries = "", cron.retry_failures, not cron.run
                name = f"{claim.file} {claim.place}"
                tick = Tick(schedule=name, order=order, timezone=cron.timezone if cron.is_by_the_clock else None)
                wanted[name] = Schedule(cron.schedule, cron.timezone, tick)
        self.queues.schedule(wanted)

    def definition(self, file: str, env: str | None = None) -> Definition:
        """The pipeline as its runs have it."""
        entry = self._entry(file)
        return entry.served if entry.served and env in (None, entry.env) else self.home.load(file, env or entry.env)

    def _entry(self, file: str) -> Entry:
        for _ in range(2):
            if entry := next((entry for entry in self.catalog.entries() if entry.file == file), None):
                return entry
            self.catalog.refresh()
        raise NotFound(f"the served folder has no pipeline file {file}")

    # Runs

    def start(
        self, file: str, kind: OrderKind = "run", env: str | None = None, plan: Path | None = None, **chosen: Any
    ) -> str:
        """Queues a run of the file as it is now, and gives its id. `chosen` has fields of `Request`."""
        entry = self._entry(file)
        definition = self.home.fitting(load_definition(self.folder / file, env or entry.env))
        self.catalog.refresh()
        request = Request(**{name: value for name, value in chosen.items() if value is not None})
        request.planned, request.flows = bool(plan), list(request.flows)
        order = _order(file, definition, "request", request)
        order.kind = kind
        if plan:
            with closing(open_store(definition)) as store:
                Plans(store).put(order.run, plan)
        if self.home.texts(file) != definition.texts:  # it has mistakes in the server's own environment
            with self.home.store() as store:
                order.texts = store.vault.sealed(codec.encode(definition.texts), always=True).decode()
        self.queues.send_run(order)
        return order.run

    def deliver(self, hook: Hook, request: Request, key: str | None) -> tuple[str, bool]:
        """Gives the run that a webhook's request has, and whether that is new. It is stored when this returns."""
        trigger = hook.trigger
        order = _order(hook.entry.file, hook.definition, trigger.label, request)
        order.awaited, order.reply = trigger.wait, trigger.path if trigger.reply else None
        made = order.run
        if key is not None:
            order.keyed = True
            order.run = Deliveries(self.home).run_of(hook.definition.environment, trigger.path, key, made)
        # A repeat is sent too: the first may have died between the two writes. One that has run ends at once.
        self.queues.send_run(order)
        return order.run, order.run == made

    def status(self, file: str, run: str, env: str | None = None) -> Record:
        """The run's report, or what there is of it so far."""
        order = self.queues.run_order(run)
        with self._history(file, env, order, create=False) as (runs, scope):
            past = runs.find(run)
        if past:
            return history.summary(past)
        if order is None or order.scope != scope:
            name, _, environment = scope.rpartition("\n")
            raise NotFound(f"{name} has no run {run} in the environment {environment}")
        return queued(order)

    @contextmanager
    def _history(self, file: str, env: str | None, order: RunOrder | None, create: bool) -> Iterator[tuple[Runs, str]]:
        """With its scope. Where the pipeline does not load, the order has that: its run must be cancellable."""
        try:
            store = open_store(self.definition(file, env), create)
        except (SetupError, NotFound):
            if order is None or order.file != file:
                raise
            store = self.home.open((self.folder / file).parent)
            store.scope = order.scope
        with closing(store):
            yield Runs(store.database, store.vault, store.scope), store.scope

    def runs(self, file: str, env: str | None, limit: int) -> list[Record]:
        """Newest first, beginning with those that wait."""
        definition = self.definition(file, env)
        waiting = [order for order in self.queues.waiting_runs(_MOST_LISTED) if order.scope == definition.scope]
        begun = Pipeline(definition).runs(limit)
        known = {run["run"] for run in begun}
        return [*(queued(order) for order in waiting if order.run not in known), *begun][:limit]

    def cancel(self, file: str, run: str, env: str | None = None) -> None:
        """A run under way stops before its next write. One that waits never begins."""
        found = self.status(file, run, env)
        if found["status"] not in ("queued", "running"):
            raise Abort(f"the run {run} has ended already, as {found['status']}")
        with self._history(file, env, self.queues.run_order(run), create=True) as (runs, _):
            runs.cancel(run, found["kind"])


def queued(order: RunOrder) -> Record:
    about = {"run": order.run, "kind": order.kind, "status": "queued", "trigger": order.trigger}
    return about | {"started": None, "finished": None, "undone_by": None, "counts": all_counts(Counter())}


def _order(file: str, definition: Definition, trigger: str, request: Request) -> RunOrder:
    return RunOrder(
        file=file,
        env=definition.environment if definition.settings.environments else None,
        scope=definition.scope,
        run=new_run_id(),
        trigger=trigger,
        request=vault_of(definition).pack(stored(request)).decode(),
    )
