"""Reads and checks a file's `triggers` and `notify`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from fieldwright.expressions.python import Code
from fieldwright.pipeline import triggers
from fieldwright.pipeline.definition import Definition
from fieldwright.records.errors import SetupError
from fieldwright.records.findings import Findings
from fieldwright.records.names import suggest
from fieldwright.records.settings import Settings, validated
from fieldwright.records.where import Where


def read_triggers(made: Definition, given: list[Any], where: Where, findings: Findings) -> None:
    flows, paths = [flow.name for flow in made.flows if flow.name], set()
    for n, data in enumerate(given):
        if (trigger := findings.attempt(_typed, "trigger", triggers.TRIGGERS, data, where / n)) is None:
            continue
        made.triggers.append(trigger)
        for name in set(trigger.flows) - set(flows):
            findings.problem(where / n / "flows", f"there is no flow {name!r}", suggest(name, flows))
        if isinstance(trigger, triggers.WebhookTrigger):
            if trigger.path in paths:
                findings.problem(where / n / "path", f"two webhooks have the path {trigger.path!r}", "Change one.")
            paths.add(trigger.path)
            _check_webhook(trigger, where / n, findings)


def _check_webhook(trigger: triggers.WebhookTrigger, where: Where, findings: Findings) -> None:
    if trigger.reply is not None:
        findings.attempt(Code, trigger.reply, where / "reply", triggers.REPLY_PARAMS)
        if not trigger.wait:
            findings.problem(where / "reply", "without wait, the answer leaves before the run", "Add wait: true.")
    auth = trigger.auth
    if isinstance(auth, triggers.HmacCheck) and trigger.arguments:
        remedy = "Send these values in the body."
        findings.problem(where / "arguments", "the signature covers the body, but not the query", remedy)
    if isinstance(auth, triggers.JwtCheck):
        from fieldwright.pipeline.callers import jwt_key

        try:
            jwt_key(auth)
        except ValueError as error:
            findings.problem(where / "auth" / "key", str(error))


def read_notices(made: Definition, given: list[Any], where: Where, findings: Findings) -> None:
    for n, data in enumerate(given):
        if (notice := findings.attempt(_typed, "notice", triggers.NOTICES, data, where / n)) is None:
            continue
        made.notices.append(notice)
        if isinstance(notice, triggers.WebhookNotice):
            made.secrets.add(notice.url)  # chat tools put the credential in the path
        elif made.settings.mail is None:
            remedy = "Add mail, with host and sender, at the top of the file."
            findings.problem(where / n, "there is no mail server to send through", remedy)


def _typed(what: str, kinds: Mapping[str, type[Settings]], data: Any, where: Where) -> Any:
    name = data.get("type") if isinstance(data, dict) else None
    if not isinstance(name, str):
        raise SetupError.at(where, f"the {what} needs a type", f"Write type: {' or type: '.join(kinds)}.")
    if name not in kinds:
        raise SetupError.at(where / "type", f"unknown {what} type {name!r}", suggest(name, kinds))
    if kinds[name] is triggers.WebhookTrigger and "auth" not in data:
        remedy = "Add auth with type bearer, basic, hmac or jwt. To let anybody call it, write auth: none."
        raise SetupError.at(where, "the webhook needs 'auth'", remedy)
    return validated(kinds[name], data, where)
