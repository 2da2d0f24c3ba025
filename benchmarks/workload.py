"""What a workload declares, and how the workloads are found."""

import contextlib
import importlib
import inspect
from pathlib import Path


class Workload:
    """Each `workloads/NAME/workload.py` defines one subclass, beside its pipeline and its peers' scripts."""

    title: str
    size: int  # records at scale 1
    contenders: tuple  # fieldwright comes first
    scales = True
    compares = True  # the others are rivals of the first
    runs = 1  # for each --repeat; more where one run is too short to time
    memory_target = None  # in MB
    shows_growth = False  # its two contenders are fieldwright at two sizes, and share a row of the results
    cases = {}  # noqa: RUF012  # by name, the parts that --case can choose

    @property
    def home(self):
        return Path(inspect.getfile(type(self))).parent

    @property
    def name(self):
        return self.home.name.capitalize()

    def servers(self):
        """A context that is open for all the trials. Its value is `trial.server`."""
        return contextlib.nullcontext()

    def run(self, trial):
        """Takes one contender through each phase: `trial.give`, `trial.measure`, `trial.produced`."""
        raise NotImplementedError


def workloads():
    found = []
    for path in (Path(__file__).parent / "workloads").glob("*/workload.py"):
        module = importlib.import_module(f"benchmarks.workloads.{path.parent.name}.workload")
        (own,) = (
            kind
            for _, kind in inspect.getmembers(module, inspect.isclass)
            if issubclass(kind, Workload) and kind.__module__ == module.__name__
        )
        found.append(own())
    return sorted(found, key=lambda workload: (not workload.name[1:].isdigit(), len(workload.name), workload.name))
