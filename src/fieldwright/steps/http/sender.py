"""Sends each record's request, from any thread, and judges it by its status."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from fieldwright.connectors.http.answer import failure, refused_login
from fieldwright.connectors.http.call import Call
from fieldwright.connectors.http.client import Client, Reply
from fieldwright.connectors.http.pool import in_order
from fieldwright.connectors.http.wire import NotSent
from fieldwright.records.errors import Abort, InDoubt, RecordError, Unreachable
from fieldwright.steps.http.config import HttpConfig
from fieldwright.steps.http.job import IN_DOUBT, Job
from fieldwright.steps.http.once import Once

_UNREACHED = 20  # requests in a row that could not connect, after which the server counts as gone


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
            self._client.host.checkpoint(writing=once is not None)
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
