"""Shares a large file among the machine's cores, where the steps between it and the output file keep no state.

Each further process is a fork that runs the same steps on its part. Its work counts only if every part turns out to end
where the next begins; if not, or if anything at all goes wrong in a fork, this process reads on by itself.
"""

from __future__ import annotations

import os
import pickle
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from fieldwright.engine.forks import Fork, cores, is_plain, keep_no_state
from fieldwright.engine.report import StepReport
from fieldwright.engine.stage import Stage
from fieldwright.ports import Cut
from fieldwright.steps.read import ReadStep
from fieldwright.steps.write import WriteStep

MOST_PROCESSES = 4


def drive_shared(stages: list[Stage], drive: Callable[[], None]) -> None:
    """Calls `drive`, with forks beside it where that is safe and worth it."""
    read, write = (stages[0].step, stages[-1].step) if stages else (None, None)
    if not (isinstance(read, ReadStep) and isinstance(write, WriteStep) and _may_share(stages) and write.can_branch()):
        return drive()
    cuts = read.cuts(min(cores(), MOST_PROCESSES))
    with ExitStack() as stack:
        forks = [_Part(stages, drive, cut, next(iter(cuts[n + 1 :]), None), stack) for n, cut in enumerate(cuts)]
        read.part = (None, cuts[0], lambda: all(fork.succeeded() for fork in forks)) if cuts else None
        drive()
        for fork in forks if read.handed_over else ():
            fork.hand_in()
    read.part = None


def _may_share(stages: list[Stage]) -> bool:
    execution = stages[0].execution
    if cores() == 1 or execution.planning or execution.errors is not None:
        return False
    return len(stages) > 2 and keep_no_state(stages[:-1]) and is_plain(stages[-1])


class _Part(Fork):
    def __init__(
        self, stages: list[Stage], drive: Callable[[], None], start: Cut, end: Cut | None, stack: ExitStack
    ) -> None:
        self._stages = stages
        self._output, self._notes = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(2))  # noqa: SIM115
        super().__init__(partial(self._work, drive, start, end, os.getpid()))
        stack.callback(self.end)

    def _work(self, drive: Callable[[], None], start: Cut, end: Cut | None, parent: int) -> bool:
        execution, read, write = self._stages[0].execution, self._stages[0].step, self._stages[-1].step
        assert isinstance(read, ReadStep) and isinstance(write, WriteStep)

        def pass_on(*content: object) -> None:
            pickle.dump(content, self._notes)

        def mind_parent(*_: object) -> None:
            if os.getppid() != parent:
                os._exit(1)

        execution.divert(pass_on, mind_parent)
        for stage in self._stages:
            stage.take_as_proven()
        read.part = start, end, lambda: True
        write.branch(self._output)
        drive()
        execution.flush()
        pickle.dump([stage.run.report for stage in self._stages], self._notes)
        self._output.flush()
        self._notes.flush()
        return end is None or read.handed_over

    def hand_in(self) -> None:
        execution, write = self._stages[0].execution, self._stages[-1].step
        assert isinstance(write, WriteStep)
        self._notes.seek(0)
        while isinstance(content := pickle.load(self._notes), tuple):
            execution.adopt(*content)
        reports: list[StepReport] = content
        for stage, report in zip(self._stages, reports, strict=True):
            stage.run.report.counts.update(report.counts)
            stage.run.report.skips.update(report.skips)
        write.join(self._output, reports[-1].counts["written"])
