"""Answers to writes that went through, kept so that `retry` does not send them again."""

from __future__ import annotations

import httpx2

from fieldwright.connectors.http.answer import GraphqlError
from fieldwright.connectors.http.call import Call
from fieldwright.connectors.http.client import Client, Reply
from fieldwright.expressions.python import explained
from fieldwright.records.errors import CONTROL
from fieldwright.records.values import Record
from fieldwright.steps.context import State
from fieldwright.steps.http.digests import digest, fingerprint
from fieldwright.steps.http.job import Job

_LONGEST_KEPT = 1_000_000  # bytes of an answer
_NOT_AGAIN = "The server took the request, so fieldwright retry reads this answer again and does not resend it."


def as_kept(reply: Reply) -> Record:
    headers = [[name.decode("latin-1"), value.decode("latin-1")] for name, value in reply.headers.raw]
    return {"status": reply.status, "headers": headers, "content": reply.content[:_LONGEST_KEPT].decode("latin-1")}


def as_reply(kept: Record, call: Call, client: Client) -> Reply:
    headers = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in kept["headers"]]
    response = httpx2.Response(kept["status"], headers=headers, request=httpx2.Request(call.method, call.url))
    return Reply(kept["status"], response.headers, kept["content"].encode("latin-1"), call.url, response, client)


class Receipts:
    """Kept for a record that then failed in code, and for each of a `retry`, which may not reach its end."""

    def __init__(self, client: Client, state: State, retrying: bool) -> None:
        self._client, self._state, self._retrying = client, state, retrying
        self._done: set[str] = set()

    def commit(self) -> None:
        self._state.put_many(dict.fromkeys(self._done))

    def settle(self, position: str, job: Job) -> None:
        """Called for a write that the server took, once its answer has been read or has failed to be."""
        assert job.call is not None and job.reply is not None
        if job.error is None and (job.received or (self._retrying and not job.call.repeatable and job.part is None)):
            self._keep(position, job.call, job.reply)
            self._done.add(self._slot(position, job.call))
        elif job.error is not None and not isinstance(job.error, CONTROL):
            job.error = error = explained(job.error)
            error.final = error.final or not job.call.repeatable
            if job.part is None and not isinstance(error, GraphqlError):
                self._keep(position, job.call, job.reply)
                error.remedy = f"{error.remedy} {_NOT_AGAIN}".lstrip()

    def _keep(self, position: str, call: Call, reply: Reply) -> None:
        self._state.put_many({self._slot(position, call): as_kept(reply)}, secret=True)  # it may be that of a login
        self._done.discard(self._slot(position, call))

    def find(self, position: str, call: Call) -> Reply | None:
        slot = self._slot(position, call)
        if slot in self._done or not (kept := self._state.get_many([slot]).get(slot)):
            return None
        return as_reply(kept, call, self._client)

    @staticmethod
    def _slot(position: str, call: Call) -> str:
        return f"answer:{digest([position, fingerprint(call)])}"
