"""One contender's turn at a workload, in a fresh folder."""

import dataclasses
import os
import subprocess
import sys

from benchmarks import outputs
from benchmarks.cache import HERE
from benchmarks.contenders import Contender


class Failed(Exception):
    pass


@dataclasses.dataclass
class Measurement:
    contender: Contender
    phase: str
    records: int
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: outputs.Fingerprint | None = None
    facts: dict = dataclasses.field(default_factory=dict)  # further columns of the table
    problem: str | None = None

    @property
    def rate(self):
        return self.records / self.seconds


class Trial:
    def __init__(self, workload, contender, size, folder, server, keep=False):
        self.workload, self.contender, self.size, self.folder, self.server = workload, contender, size, folder, server
        self.measurements, self.keep = [], keep
        self.out = folder / "out"
        self.out.mkdir(parents=True)

    @property
    def last(self):
        return self.measurements[-1]

    def give(self, name, path):
        """Puts an input file into the working folder."""
        (self.folder / name).unlink(missing_ok=True)
        (self.folder / name).symlink_to(path)

    def measure(self, phase="", *arguments, records=None, **variables):
        """Times the contender as a whole process, with these arguments and environment variables."""
        command, own = self.contender.prepare(self.workload.home, self.folder, arguments)
        self.time(phase, command, own | variables, records)

    def time(self, phase, command, variables, records=None, status=0):
        """Gives the file with the command's standard output."""
        environ = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "FIELDWRIGHT"))}
        environ |= {name: str(value) for name, value in {**variables, "no_proxy": "127.0.0.1"}.items()}
        report, log = self.folder / "usage", self.folder / f"{len(self.measurements) + 1}.log"
        with log.open("wb") as file, log.with_suffix(".out").open("wb") as printed:
            ended = subprocess.call(
                [sys.executable, "-I", "-S", HERE / "launch.py", report, *command],
                cwd=self.folder,
                env=environ,
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=file,
            )
        if ended != status:
            said = log.with_suffix(".out").read_text(errors="replace")[:1000] + log.read_text(errors="replace")[-2000:]
            raise Failed(f"exit status {ended}\n{said}")
        seconds, cpu_seconds, peak = map(float, report.read_text().split())
        records = records or self.size
        self.measurements.append(Measurement(self.contender, phase, records, seconds, cpu_seconds, peak / 1e6))
        who = f"{self.workload.name} {self.contender.name} {phase}".rstrip()
        print(f"{who}: {seconds:.2f} s, {cpu_seconds:.2f} CPU s, {peak / 1e6:.0f} MB", file=sys.stderr)
        return log.with_suffix(".out")

    def produced(self, records, expected=None):
        """Notes what the last phase left, which has to agree with the other contenders and with `expected`."""
        self.last.output = outputs.fingerprint(records)
        if not self.last.output.records:
            self.last.problem = "no output"
        elif expected is not None and self.last.output != outputs.fingerprint(expected):
            self.last.problem = "wrong output"
