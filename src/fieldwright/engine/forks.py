"""A copy of the running process that takes over a part of its work."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

from fieldwright.engine.stage import Stage


def cores() -> int:
    """How many processes may work at once.

    A fork would inherit the locks of other threads, held for ever. And unless SIGCHLD has its default action, which a
    scheduler may have changed before it started us, a fork's status may be gone, and its id another process's.
    """
    may_fork = sys.platform == "linux" and is_only_thread() and signal.getsignal(signal.SIGCHLD) is signal.SIG_DFL
    return len(os.sched_getaffinity(0)) if may_fork else 1


def is_only_thread() -> bool:
    """The kernel is asked, since Python does not know the threads that a C library starts."""
    with suppress(OSError):
        return len(os.listdir("/proc/self/task")) == 1
    return False


def keep_no_state(stages: list[Stage]) -> bool:
    """Whether what these steps make of a row depends on that row alone. The first is a source."""
    return all(map(is_plain, stages)) and all(stage.step.stateless for stage in stages[1:])


def is_plain(stage: Stage) -> bool:
    settings, step = stage.definition.settings, stage.step
    special = settings.batch_size or settings.retry or settings.queue or step.holds_input
    return not special and all(code.is_pure for code in step.codes)


class Fork:
    """Runs `work`, which gives whether it succeeded, in a new process."""

    def __init__(self, work: Callable[[], bool]) -> None:
        self._status: int | None = None
        try:
            self._process = os.fork()
        except OSError:
            self._process, self._status = -1, 1
        if not self._process:
            status = 1
            try:
                status = int(not work())
            finally:
                os._exit(status)  # so that nothing that it inherited, the store least of all, is closed twice

    @property
    def started(self) -> bool:
        return self._process > 0

    def succeeded(self) -> bool:
        """Waits for its end."""
        if self._status is None:
            self._status = os.waitpid(self._process, 0)[1]
        return self._status == 0

    def end(self) -> None:
        if self._status is None:
            os.kill(self._process, signal.SIGKILL)
            self.succeeded()
