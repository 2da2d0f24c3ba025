"""Runs a workload's contenders in turn, and checks that their outputs agree."""

import contextlib
import dataclasses
import itertools
import re
import shutil
import subprocess

from benchmarks.trial import Failed, Trial
from tests.support.databases import NotInstalled

SMALLEST = 20
UNAVAILABLE = (NotInstalled, OSError, subprocess.CalledProcessError)


@dataclasses.dataclass
class Contest:
    workload: object
    measurements: list = dataclasses.field(default_factory=list)
    failures: list = dataclasses.field(default_factory=list)

    @property
    def sound(self):
        return not self.failures and not any(one.problem for one in self.measurements)


def hold(workload, contenders, folder, *, scale, repeat, keep):
    contest, numbers = Contest(workload), itertools.count(1)

    def size_for(contender):
        return max(SMALLEST, round(workload.size * scale * contender.share)) if workload.scales else workload.size

    def attempt(contender, size):
        place = folder / re.sub(r"\W+", "-", f"{workload.name} {next(numbers)} {contender.name}")
        trial = Trial(workload, contender, size, place, server, keep)
        try:
            workload.run(trial)
        except (Failed, *UNAVAILABLE) as failure:
            contest.failures.append((contender.name, str(failure)))
        if not keep:
            shutil.rmtree(place)
        return trial.measurements

    with contextlib.ExitStack() as stack:
        try:
            server = stack.enter_context(workload.servers())
        except UNAVAILABLE as failure:
            contest.failures.append(("The server", str(failure)))
            return contest
        for _ in range(repeat * workload.runs):
            for contender in contenders:
                contest.measurements += attempt(contender, size_for(contender))
        references = list(contest.measurements)
        ours = {size_for(contender) for contender in contenders if isinstance(contender, type(contenders[0]))}
        for size in {size_for(contender) for contender in contenders} - ours:
            references[:0] = attempt(contenders[0], size)  # only to check the peers that get a smaller input
    agreed = {}
    for one in references:
        if agreed.setdefault((one.phase, one.records), one.output) != one.output:
            one.problem = one.problem or "output differs"
    return contest
