"""Which file has a webhook's path, or a pipeline's schedules, where two want them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from fieldwright.pipeline.definition import Definition
from fieldwright.pipeline.triggers import Trigger, WebhookTrigger
from fieldwright.records.where import Finding


class Claim(NamedTuple):
    file: str
    definition: Definition
    place: int  # among its triggers

    @property
    def trigger(self) -> Trigger:
        return self.definition.triggers[self.place]

    @property
    def subject(self) -> str:
        """Files with one name and one store share their cursors, so each would take records from the other."""
        if isinstance(self.trigger, WebhookTrigger):
            return self.trigger.path
        store = "" if self.definition.environ.get("FIELDWRIGHT_STORE") else self.file.rpartition("/")[0]
        return f"{store}\n{self.definition.scope}"

    def refusal(self, holder: str) -> Finding:
        where = self.definition.where / "triggers" / self.place
        if isinstance(self.trigger, WebhookTrigger):
            return Finding(str(where / "path"), f"{holder} has the path {self.subject!r} already", "Change one.")
        message = f"{holder} has the name {self.definition.name!r} and a schedule already, so this one is left out"
        return Finding(str(where), message, "Give this pipeline another name, or move the file out of the folder.")


def holders_of(claims: Iterable[Claim], before: Mapping[str, str], unloaded: set[str]) -> dict[str, str]:
    """By subject, the file. It stays with the one that has it, so that a copy of that file takes nothing away."""
    holders = {subject: file for subject, file in before.items() if file in unloaded}
    for claim in sorted(claims, key=lambda claim: before.get(claim.subject) != claim.file):
        holders.setdefault(claim.subject, claim.file)
    return holders
