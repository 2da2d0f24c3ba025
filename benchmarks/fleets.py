"""Servers and workers as contenders. They are timed while they are up, so without their start."""

import contextlib
import dataclasses
import os
import re
import shutil
import sys
import time
from pathlib import Path

from benchmarks.contenders import CHECKOUT, Contender
from benchmarks.trial import Measurement
from tests.support.serving import Fleet


@dataclasses.dataclass(frozen=True)
class Served(Contender):
    script: str = "pipeline.yaml"
    processes: int = 1  # the server is one
    shared: bool = True  # its store is in PostgreSQL


@contextlib.contextmanager
def fleet_of(trial, database, **variables):
    contender = trial.contender
    shutil.copy(trial.workload.home / contender.script, trial.folder / "pipeline.yaml")
    fleet = Fleet(trial.folder, trial.out)
    fleet.environ |= {name: str(value) for name, value in (CHECKOUT | variables | {"no_proxy": "127.0.0.1"}).items()}
    if contender.shared:
        fleet.share(database)
    with contextlib.closing(fleet):
        fleet.serve()
        fleet.workers(contender.processes - 1)
        yield fleet


class Stopwatch:
    def __init__(self, trial, fleet):
        self._trial, self._fleet = trial, fleet
        self._began, self._cpu = time.perf_counter(), self._usage()[0]

    def _usage(self):
        """CPU seconds, and the peak in MB of the largest. A process that has been killed counts for nothing."""
        cpu, peak = 0, 0
        for member in (member for member in self._fleet.members if member.process.poll() is None):
            folder = Path(f"/proc/{member.process.pid}")
            cpu += sum(map(int, (folder / "stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")
            peak = max(peak, int(re.search(r"VmHWM:\s*(\d+)", (folder / "status").read_text())[1]) / 1e3)
        return cpu, peak

    def note(self, phase, records):
        """Measures from its start until now."""
        trial, seconds, (cpu, peak) = self._trial, time.perf_counter() - self._began, self._usage()
        trial.measurements.append(Measurement(trial.contender, phase, records, seconds, cpu - self._cpu, peak))
        print(f"{trial.workload.name} {trial.contender.name} {phase}: {seconds:.2f} s", file=sys.stderr)
