"""The declarations of what starts a pipeline under `serve`, and of who hears when it fails."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

from fieldwright.connectors.http.settings import Address, Text
from fieldwright.records.names import suggest
from fieldwright.records.settings import Names, Python, Settings, listed


def _schedule(text: str) -> str:
    from croniter import CroniterError, croniter

    try:
        croniter(text, second_at_beginning=True).get_next()
    except (CroniterError, ValueError):
        example = 'Write minute, hour, day, month and weekday, such as "*/5 * * * *"'
        raise ValueError(f"{text!r} is no cron schedule, or one that never comes. {example}") from None
    return text


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        hint = suggest(name, sorted(available_timezones())).partition("?")
        remedy = hint[0] + hint[1] if hint[1] else "Write it like Europe/Oslo"
        raise ValueError(f"there is no time zone {name!r}. {remedy}") from None
    return name


def _path(text: str) -> str:
    if not re.fullmatch(r"[\w-]+([./][\w-]+)*", path := text.strip("/").removeprefix("hooks/"), re.ASCII):
        raise ValueError("write it with letters, digits, - and _, such as orders or shop/orders")
    return path


def _filled_in(secret: SecretStr) -> SecretStr:
    if not secret.get_secret_value():
        raise ValueError("it is empty, which would let anybody in")
    return secret


def _upper(names: Any) -> list[Any]:
    return [name.upper() if isinstance(name, str) else name for name in listed(names)]


Credential = Annotated[
    SecretStr, BeforeValidator(lambda v: str(v) if type(v) is int else v), AfterValidator(_filled_in)
]


class CronTrigger(Settings):
    type: Literal["cron"] = Field(description="Runs on a schedule, unless its last run has not ended.")
    schedule: Annotated[str, AfterValidator(_schedule)] = Field(
        description="Minute, hour, day, month and weekday. A sixth field, in front, is the second."
    )
    timezone: Annotated[str, AfterValidator(_zone)] = Field("UTC", description="The schedule's time zone.")
    retry_failures: int = Field(0, ge=0, description="After each run, replay earlier failures, up to so many times.")
    run: bool = Field(True, description="With `false` it only replays failures, as a webhook's pipeline needs.")
    flows: Names = Field([], description="Run only these flows.")
    arguments: dict[str, Text] = Field({}, description="Values for `arguments`, as `--arg` gives them.")

    @property
    def label(self) -> str:
        return f"cron {self.schedule}"

    @property
    def is_by_the_clock(self) -> bool:
        """It names times of day. One with `*` for the minute or the hour names a pace."""
        fields = self.schedule.split()
        return len(fields) >= 5 and not any(field.startswith("*") for field in fields[len(fields) > 5 :][:2])


class BearerCheck(Settings):
    type: Literal["bearer"] = Field(description="`Authorization: Bearer TOKEN`.")
    token: Credential = Field(description="The token.")
    query: str | None = Field(None, description="Also take it from this query parameter, as Odoo sends no headers.")


class BasicCheck(Settings):
    type: Literal["basic"] = Field(description="HTTP basic authentication.")
    username: str = Field(description="The name.")
    password: Credential = Field(description="The password.")


class HmacCheck(Settings):
    type: Literal["hmac"] = Field(description="A signature of the body, in hex or base64, with or without `sha256=`.")
    secret: Credential = Field(description="The shared secret.")
    header: str = Field("X-Signature", description="The header that holds the signature.")
    algorithm: Literal["sha1", "sha256", "sha512"] = Field("sha256", description="The hash function.")


class JwtCheck(Settings):
    type: Literal["jwt"] = Field(description="A signed token with an expiry, as `Authorization: Bearer TOKEN`.")
    key: Credential = Field(description="The shared secret, or a public key as PEM.")
    algorithm: Annotated[str, Field(pattern=r"^(HS|RS|PS|ES)(256|384|512)$")] = Field(
        "HS256", description="The one algorithm that is accepted, such as `HS256`, `RS256` or `ES256`."
    )
    issuer: str | None = Field(None, description="The `iss` that the token must have.")
    audience: str | None = Field(None, description="The `aud` that the token must have.")


class NoCheck(Settings):
    type: Literal["none"] = Field(description="Anybody who can reach the server may call it.")


Check = BearerCheck | BasicCheck | HmacCheck | JwtCheck | NoCheck


class WebhookTrigger(Settings):
    type: Literal["webhook"] = Field(description="Runs for each request, whose body is the run's input.")
    path: Annotated[str, AfterValidator(_path)] = Field(description="It is served at `/hooks/PATH`.")
    auth: Annotated[
        Check, Field(discriminator="type"), BeforeValidator(lambda v: {"type": v} if isinstance(v, str) else v)
    ] = Field(description="How callers prove who they are: `bearer`, `basic`, `hmac`, `jwt` or `none`.")
    methods: Annotated[list[Literal["GET", "POST", "PUT", "PATCH", "DELETE"]], BeforeValidator(_upper)] = Field(
        ["POST"], description="The methods that it takes."
    )
    max_body_mb: float = Field(10, gt=0, le=100, description="The largest body.")
    idempotency_header: str = Field("Idempotency-Key", description="Requests that repeat its value start no new run.")
    idempotency_field: str | None = Field(None, description="A path in the body that serves as that value instead.")
    changed_fields: str | None = Field(None, description="A path in the body to the list for `only_if_triggered`.")
    arguments: Names = Field([], description="The query parameters that become `arguments`.")
    flows: Names = Field([], description="Run only these flows.")
    wait: bool = Field(False, description="Answer when the run has ended, with its report.")
    timeout: float = Field(60, gt=0, description="Seconds to wait at most. After them the answer is 202.")
    reply: Python | None = Field(
        None, description="Python with `report` and `records` that gives the answer's `body`, `status` and `headers`."
    )

    @property
    def label(self) -> str:
        return f"webhook {self.path}"


class Notice(Settings):
    on: Annotated[list[Literal["failed", "partial"]], BeforeValidator(listed)] = Field(
        ["failed", "partial"], description="The statuses to report: aborted runs, and runs with failed records."
    )


class MailNotice(Notice):
    type: Literal["mail"] = Field(description="Sends a mail through the file's `mail` server.")
    to: Names = Field(min_length=1, description="The recipients.")


class WebhookNotice(Notice):
    type: Literal["webhook"] = Field(description="Posts the report as JSON, with a `text` that chat tools show.")
    url: Address = Field(description="Where to.")
    headers: dict[str, Text] = Field({}, description="Headers to send along.")


Trigger = CronTrigger | WebhookTrigger
TRIGGERS: dict[str, type[Settings]] = {"cron": CronTrigger, "webhook": WebhookTrigger}
NOTICES: dict[str, type[Settings]] = {"mail": MailNotice, "webhook": WebhookNotice}
REPLY_PARAMS = ("report", "records")
