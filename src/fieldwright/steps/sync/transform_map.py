"""The `transform_map` step: two mapping tables, four scripts and a sync."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from pydantic import Field

from fieldwright.mapping.needs import needs
from fieldwright.mapping.transform_map_dialect import FieldMapRow, ValueMapRow, lower_transform_map
from fieldwright.records.batch import Batch
from fieldwright.records.errors import Abort, RecordError, SkipRecord, SkipRun
from fieldwright.records.names import match_name
from fieldwright.records.paths import EVERYTHING, Needs
from fieldwright.records.settings import Settings
from fieldwright.records.values import ACTION, ID, Record, copied, show, without_bookkeeping
from fieldwright.steps.base import Site
from fieldwright.steps.mapping import Mapping
from fieldwright.steps.sync.settings import SyncSettings
from fieldwright.steps.sync.step import SyncStep

if TYPE_CHECKING:
    from fieldwright.expressions.scripts import Script

_SOURCE, _SET = "source record", "set values"  # tags
_ACTIONS = {"created": "insert", "updated": "update", "unchanged": "skip"}
_EVERYWHERE = ("result", "transform_map", "import_batch", "mantera", "frappe")
_SCRIPTS = {
    "on_start": (),
    "on_before": ("source_record",),
    "on_after": ("source_record", "doc_values", "doc_name", "action"),
    "on_complete": ("stats",),
}


class TransformMapSettings(Settings):
    connector: str = Field(description="The destination.")
    target: str = Field(description="The DocType, model or table.")
    transform_name: str | None = Field(None, description="A name for scripts to read; by default the step's.")
    application: str | None = Field(None, description="A label for scripts to read.")
    allow_insert: bool = Field(False, description="Create records that no coalesce field matches.")
    allow_update: bool = Field(False, description="Update records that match.")
    skip_business_logic: bool = Field(False, description="Bypass the destination's controllers, where it has any.")
    update_modified_fields: bool = Field(False, description="When bypassing them, still move the modification stamps.")
    field_map: list[FieldMapRow] = Field([], description="Which source field goes where.")
    value_map: list[ValueMapRow] = Field([], description="Which source value sets what.")
    on_start: str | None = Field(None, description="A script that runs once, before the first row.")
    on_before: str | None = Field(None, description="A script that runs before each row is mapped.")
    on_after: str | None = Field(None, description="A script that runs after each row is saved; not in a plan.")
    on_complete: str | None = Field(None, description="A script that runs once at the end; not in a plan.")


class TransformMapStep(SyncStep):
    """Maps each row by two tables, and syncs it. Without a coalesce field, every row is a new record."""

    Config = TransformMapSettings

    def __init__(self, config: Any, site: Site) -> None:
        self.own: TransformMapSettings = config
        sync = SyncSettings(
            connector=config.connector,
            resource=config.target,
            key=[row.target_field for row in config.field_map if row.coalesce],
            insert=config.allow_insert,
            update=config.allow_update or not config.allow_insert,
        )
        super().__init__(sync, site)

    def prepare(self) -> None:
        super().prepare()
        own, site = self.own, self.site
        self.keyless = not self.config.key
        self.repeatable = not self.keyless
        if not (own.allow_insert or own.allow_update):
            site.problem(self.where / "allow_insert", "either allow_insert or allow_update must be true")
        elif self.keyless and not own.allow_insert:
            site.problem(self.where / "field_map", "with only allow_update, a field_map row needs coalesce: true")
        if not (own.field_map or own.value_map or own.on_before):
            site.problem(self.where, "transform_map needs a field_map")
        if own.skip_business_logic:
            self.bypass(own.update_modified_fields, self.where / "skip_business_logic")
        tree = site.attempt(lower_transform_map, own.field_map, own.value_map, self.where, own.on_before is not None)
        self.mapping = Mapping(self, tree) if tree else None
        self._scripts: dict[str, Script] = {}
        for name, given in _SCRIPTS.items():
            if (source := getattr(own, name)) is not None:
                self._compile(name, source, given)
        self.holds_input = "on_start" in self._scripts or any(
            "import_batch" in script.usage.loaded for script in self._scripts.values()
        )

    def cannot_split(self) -> str:
        return "its rows have no keys until it has mapped them, so use a map step and a sync_record"

    def _compile(self, name: str, source: str, given: Sequence[str]) -> None:
        from fieldwright.expressions.scripts import Script

        shared = self._scripts["on_start"].assigned if "on_start" in self._scripts else ()
        if script := self.site.attempt(Script, source, self.where / name, [*_EVERYWHERE, *given, *shared]):
            self._scripts[name] = script

    def needs(self, later: Needs) -> Needs:
        found = needs(self.mapping.tree) if self.mapping else EVERYTHING
        for script in self._scripts.values():
            found |= script.needs("source_record")
        return found

    def start(self) -> None:
        super().start()
        assert self.mapping is not None
        self.mapping.start()
        self._shared: Record | None = None
        self._read = needs(self.mapping.tree).names

    def wants_keys(self) -> None:
        return None

    def has_output(self) -> bool:
        return True

    def _script(self, name: str, **given: Any) -> Record:
        """Runs a script, if there is one, and gives its `result`. What on_start assigns, the others share."""
        shared = self._started()
        variables: Record = shared | given | {"result": {"set_values": {}} if name == "on_before" else {}}
        if script := self._scripts.get(name):
            try:
                script.run(variables)
            finally:  # a counter also counts the rows that the script goes on to skip or fail
                kept = variables if name == "on_start" else {n: variables[n] for n in shared if n in variables}
                shared.update((n, value) for n, value in kept.items() if n not in given)
        result = variables["result"]
        return result if isinstance(result, dict) else {}

    def _started(self) -> Record:
        if self._shared is None:
            run, log = self.run, self.run.host.log
            self._shared = {
                "transform_map": self.own.model_dump() | {"transform_name": self.own.transform_name or run.label},
                "import_batch": {"name": None, **(run.import_batch or {}), "rows": run.input_rows},
                "mantera": SimpleNamespace(
                    log_info=lambda title, message="": log("info", f"{title}: {message}".removesuffix(": ")),
                    log_error=lambda title, message="": log("error", f"{title}: {message}".removesuffix(": ")),
                ),
                "frappe": SimpleNamespace(sendmail=self._sendmail),
            }
            if (result := self._once("on_start")).get("skip"):
                run.count("skipped", run.input_rows)
                raise SkipRun(str(result.get("skip_reason") or "on_start asked to skip the run"))
        return self._shared

    def _sendmail(self, recipients: Any, subject: str = "", message: str = "", **more: Any) -> None:
        """As in Frappe, which queues its mail, one that cannot be delivered stops no script."""
        shown, hidden = _addresses(recipients) + _addresses(more.get("cc")), _addresses(more.get("bcc"))
        if not (shown or hidden):
            raise RecordError("frappe.sendmail has no recipients", "Give it an address, or a list of them.")
        for addresses in filter(None, (shown, *([address] for address in hidden))):
            try:
                self.run.send_mail(addresses, str(subject), str(message or more.get("content") or ""))
            except RecordError as error:
                self.run.host.log("error", f"the mail {str(subject)!r} to {', '.join(addresses)} was not sent: {error}")
                self.run.note(f"mail was not sent: {error}")

    def _once(self, name: str, **given: Any) -> Record:
        try:
            return self._script(name, **given)
        except (RecordError, SkipRecord) as error:
            raise Abort(f"{getattr(error, 'where', None) or self.where / name}: {name} failed: {error}") from None

    def process(self, batch: Batch) -> Iterator[Batch]:
        assert self.mapping is not None
        self._started()
        if "on_after" in self._scripts:
            batch = batch.take(range(len(batch)))
            batch.tags[_SOURCE] = batch.records()
        mapped = self.mapping.map(self._prepared(batch) if "on_before" in self._scripts else batch, None)
        if extra := mapped.tags.pop(_SET, None):
            mapped.rows = [record | more for record, more in zip(mapped.rows, extra, strict=True)]
        if mapped.rows:
            yield from super().process(mapped)

    def _prepared(self, batch: Batch) -> Batch:
        rows, picks, extra = [], [], []
        for i, record, _ in batch.numbered():
            source = copied(record)
            try:
                result = self._script("on_before", source_record=source)
                if result.get("skip"):
                    raise SkipRecord(str(result.get("skip_reason") or "on_before skipped it"))
                if not isinstance(values := result.get("set_values") or {}, dict):
                    message = f"result['set_values'] is {show(values, 60)}, which is not a dict"
                    raise RecordError(message, where=str(self.where / "on_before"))
            except Exception as error:
                self.run.fail(batch, i, error)
                continue
            rows.append(source | {match_name(name, source) or name: value for name, value in values.items()})
            picks.append(i)
            extra.append({name: value for name, value in values.items() if match_name(name, self._read) is None})
        prepared = batch.derive(rows, picks)
        prepared.tags[_SET] = extra
        return prepared

    def passed_on(self, batch: Batch) -> Iterator[Batch]:
        failed = set()
        for i, record in enumerate(batch.rows):
            action = _ACTIONS[record[ACTION]]
            self.run.event(batch.position(i), f"{action} {self.own.target} {record[ID]}")
            if "on_after" in self._scripts and not self.run.host.planning:
                given = {"source_record": copied(batch.tags[_SOURCE][i]), "doc_values": without_bookkeeping(record)}
                try:
                    self._script("on_after", doc_name=str(record[ID]), action=action, **given)
                except (RecordError, SkipRecord) as error:
                    failed.add(i)
                    self.run.count(record[ACTION], -1)
                    message = f"the record was stored, but on_after failed: {error}"
                    self.run.fail(batch, i, RecordError(message, where=getattr(error, "where", None), final=True))
        batch.tags.pop(_SOURCE, None)
        yield batch.take([i for i in range(len(batch)) if i not in failed]) if failed else batch

    def settle(self) -> None:
        super().settle()
        self._started()
        if not self.run.host.planning:
            counts = self.run.counts
            stats = {
                "inserts": counts["created"],
                "updates": counts["updated"],
                "skipped": counts["skipped"] + counts["unchanged"],
                "errors": counts["failed"] + self.run.failed_earlier,
            }
            if (summary := self._once("on_complete", stats=stats).get("summary")) is not None:
                self.run.summarise(str(summary))


def _addresses(given: Any) -> list[str]:
    listed = given if isinstance(given, list | tuple | set) else [given]
    return [part.strip() for one in listed for part in str(one or "").split(",") if part.strip()]
