"""The declaration of a pipeline file."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SecretStr

from fieldwright.records.rates import Rate
from fieldwright.records.schema import ScalarType
from fieldwright.records.settings import Python, Settings, listed


def _pattern(value: Any) -> Any:
    return [part for part in value.split(",") if part.strip()] if isinstance(value, str) else listed(value)


class ErrorRule(Settings):
    when: Python | None = Field(
        None, description="Python with `error` and `record`; without it, the rule always matches."
    )
    then: Literal["continue", "skip", "fail", "abort"] = Field(description="What becomes of the record.")


class QueueSettings(Settings):
    concurrency: int | None = Field(None, ge=1, description="The most jobs at once, over all workers.")
    per_worker: int | None = Field(
        None, ge=1, description="The most jobs at once in one process; by default `concurrency`, else 4."
    )
    rate_limit: Rate | None = Field(
        None, description="The most jobs to start in a second, over all workers; or a rate like `100/minute`."
    )

    @property
    def width(self) -> int:
        return min(filter(None, (self.per_worker, self.concurrency)), default=4)


def _queue(value: Any) -> Any:
    return ({} if value else None) if isinstance(value, bool) else value


class StepSettings(Settings):
    type: str = Field(description="The kind of step.")
    config: dict[str, Any] | None = Field(None, description="Its settings.")
    name: str | None = Field(None, description="A name for reports, for `retry`, and for JSONata's `steps`.")
    enabled: bool = Field(True, description="False leaves the step out.")
    condition: Python | None = Field(
        None, alias="if", description="Python; a record for which it is false passes untouched."
    )
    batch_size: int = Field(0, ge=0, description="How many records `data` holds, and one write takes; 0 is all.")
    retry: Annotated[list[Annotated[float, Field(ge=0)]], BeforeValidator(_pattern)] = Field(
        [], description="Seconds between attempts at a failed record, such as `[1, 5, 10]`."
    )
    on_error: Annotated[list[ErrorRule], BeforeValidator(listed)] = Field(
        [], description="The first matching rule wins."
    )
    abort_after: int = Field(100, ge=0, description="Abort after this many failures with no success; 0 never does.")
    queue: Annotated[
        QueueSettings | None, BeforeValidator(_queue, json_schema_input_type=QueueSettings | bool | None)
    ] = Field(None, description="`true`, or limits: the step's batches become jobs, which workers share.")


class FlowSettings(Settings):
    name: str = Field(description="The flow's name, for `--flow`.")
    steps: list[Any] = Field(min_length=1, description="Its steps.")


class VariableSettings(Settings):
    value: Any = Field(description="The value.")
    type: ScalarType | None = Field(None, description="Converts it; `${NAME}` always gives text.")
    secret: bool | None = Field(
        None, description="Mask it. By default, true if its name says password, secret, token or key."
    )


class EnvironmentSettings(Settings):
    default: bool = Field(False, description="Use it when `--env` is not given.")
    variables: dict[str, Any] = Field({}, description="Laid over the top level's.")
    connectors: dict[str, dict[str, Any]] = Field(
        {}, description="Settings laid over those of the top level's connectors."
    )
    require_plan: bool = Field(False, description="Write only by `run --plan`.")


class HistorySettings(Settings):
    days: float = Field(90, ge=0, description="Older runs are dropped, and can no longer be undone.")
    keep: int = Field(20, ge=1, description="This many of the latest runs stay, however old.")


class MailSettings(Settings):
    host: str = Field(description="The SMTP server.")
    port: int | None = Field(None, description="By default 587, 465 with `tls`, 25 with `none`.")
    sender: str = Field(description="The From address.")
    username: str | None = Field(None, description="To log in with.")
    password: SecretStr | None = Field(None, description="To log in with.")
    security: Literal["starttls", "tls", "none"] | None = Field(
        None, description="`starttls`, but `none` on this machine."
    )


class PipelineSettings(Settings):
    name: str = Field(min_length=1, description="History and sync state are kept under it.")
    description: str | None = Field(None, description="A note for readers.")
    connectors: dict[str, dict[str, Any]] = Field({}, description="The systems, by name; each has a `type`.")
    steps: list[Any] | None = Field(None, min_length=1, description="What happens to the records, in order.")
    flows: list[FlowSettings] | None = Field(None, min_length=1, description="Several lists of steps, run in order.")
    variables: dict[str, Any] = Field({}, description="Values for `vars`.")
    environments: dict[str, EnvironmentSettings | None] = Field(
        {}, description="Overlays, such as staging and production."
    )
    lookup_connector: str | None = Field(None, description="Serves `env`, `path`, and lookups that name no connector.")
    history: HistorySettings = Field(default_factory=HistorySettings, description="How long runs are kept.")
    mail: dict[str, Any] | None = Field(None, description="The SMTP server for `notify` and `frappe.sendmail`.")
    triggers: list[Any] = Field([], description="Schedules and webhooks that start it under `serve`.")
    notify: Annotated[list[Any], BeforeValidator(listed)] = Field(
        [], description="Who hears of a run that fails under `serve`."
    )
    tests: list[Any] = Field([], description="Cases for `fieldwright test`.")
