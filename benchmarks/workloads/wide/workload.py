"""Every step, file format, database and command on awkward input, at a size and at a tenth of it."""

import contextlib
import inspect
import shutil

from benchmarks import servers
from benchmarks.contenders import Fieldwright
from benchmarks.trial import Failed
from benchmarks.workload import Workload
from benchmarks.workloads.wide import commands, files, steps, tables
from benchmarks.workloads.wide.case import Case


class Wide(Workload):
    title = "awkward input, and how time and memory grow"
    size = 100_000
    contenders = (Fieldwright(), Fieldwright("a tenth", share=0.1))
    shows_growth = True
    cases = {  # noqa: RUF012
        name: case
        for module in (files, steps, tables, commands)
        for name, case in vars(module).items()
        if inspect.isfunction(case) and case.__module__ == module.__name__ and not name.startswith("_")
    }

    @contextlib.contextmanager
    def servers(self):
        with servers.postgresql() as postgresql, servers.mariadb() as mariadb:
            yield {"PostgreSQL": postgresql, "MariaDB": mariadb}

    def run(self, trial):
        failures = []
        for name, run in self.cases.items():
            with Case(trial, name) as case:
                try:
                    run(case)
                except Failed as failure:
                    failures.append(f"{name}: {failure}")
            trial.measurements += case.measurements
            if not trial.keep:
                shutil.rmtree(case.folder)
        if failures:
            raise Failed("\n".join(failures))
