"""Work that its caller may stop waiting for."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def started(work: Callable[[], T]) -> tuple[threading.Thread, Future[T]]:
    """In a thread of its own, since a pool would hold up the exit until the work has ended."""
    answer = Future[T]()

    def run() -> None:
        try:
            answer.set_result(work())
        except BaseException as error:
            answer.set_exception(error)

    (thread := threading.Thread(target=run, daemon=True)).start()
    return thread, answer
