"""The Python API. The command line is a thin layer over it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fieldwright.engine import commands, history, staging
from fieldwright.engine.execution import Execution
from fieldwright.engine.host import Host
from fieldwright.engine.options import File, Options
from fieldwright.engine.report import Report
from fieldwright.pipeline.definition import Definition
from fieldwright.pipeline.loading import load_definition
from fieldwright.records.errors import Abort
from fieldwright.records.values import Record
from fieldwright.sync import settling
from fieldwright.sync.session import Session

if TYPE_CHECKING:  # authoring is imported on use, so that a run does not pay for it
    from fieldwright.authoring.inferring import Inferred
    from fieldwright.authoring.testing import Result
    from fieldwright.records.where import Finding


def load(path: str | Path, env: str | None = None) -> Pipeline:
    """Reads and checks a pipeline file. Raises `SetupError`, whose `findings` list every mistake."""
    return Pipeline(load_definition(path, env))


def check(path: str | Path, env: str | None = None) -> list[Finding]:
    """Every mistake and warning, also of a file that does not load."""
    from fieldwright.authoring.checking import check_file

    return check_file(path, env)


def test(path: str | Path, env: str | None = None) -> list[Result]:
    """Runs the file's `tests` offline. Raises `SetupError` for a mistake in the file or in a case."""
    from fieldwright.authoring.testing import run_tests

    return run_tests(path, env)


def infer(sample: str | Path, **options: Any) -> Inferred:
    """A mapping for a sample. The keyword arguments are the fields of `authoring.inferring.Request`."""
    from fieldwright.authoring import inferring

    return inferring.infer(inferring.Request(str(sample), **options))


class Pipeline:
    """The keyword arguments of `run`, `plan`, `retry`, `undo` and `extract` are the fields of `Options`.

    These five raise nothing for a run that is aborted: see `Report.status` and `Report.error`.
    """

    def __init__(self, definition: Definition) -> None:
        self.definition = definition

    def check(self) -> list[Finding]:
        """Compares the mappings with their schemas, and validates the tests. It only reads."""
        from fieldwright.authoring.checking import check_definition

        return check_definition(self.definition, [])

    def run(self, plan: File | None = None, **options: Any) -> Report:
        """Runs the pipeline or, with `plan`, applies a saved plan."""
        execution = Execution(self.definition, "run", Options(**options))
        return execution.perform(
            lambda: commands.run(execution) if plan is None else commands.apply_plan(execution, plan)
        )

    def plan(self, **options: Any) -> Report:
        """What `run` would do. It writes to no connector, and stores nothing."""
        execution = Execution(self.definition, "plan", Options(**options), planning=True)
        return execution.perform(lambda: commands.plan(execution))

    def retry(self, run: str | None = None, **options: Any) -> Report:
        """Replays the rows that are set aside, or only those of one run."""
        execution = Execution(self.definition, "retry", Options(**options))
        return execution.perform(lambda: commands.retry(execution, run))

    def undo(self, run: str | None = None, preview: bool = False, **options: Any) -> Report:
        """Takes back a run; by default the latest that changed something and has not been undone."""
        execution = Execution(self.definition, "undo", Options(**options), planning=preview)
        return execution.perform(lambda: commands.undo(execution, run))

    def extract(self, **options: Any) -> Report:
        """Stores what the leading steps read. `Report.batch` names it, for `run(batch=...)`."""
        execution = Execution(self.definition, "extract", Options(**options))
        return execution.perform(lambda: staging.extract(execution))

    def runs(self, limit: int = 20) -> list[Record]:
        """The latest runs, newest first."""
        with Host(self.definition, planning=True) as host:
            return [history.summary(past) for past in host.store.runs.latest(limit)]

    def run_details(self, run: str, changes: File | None = None, failures: File | None = None) -> Record:
        """One run with its changes, failures and log. The two files get all changes and all failed rows."""
        with Host(self.definition, planning=True) as host:
            return history.details(host, run, changes, failures)

    def cancel(self) -> str:
        """Asks the run under way to stop before its next write, in whichever process it is. Gives its id."""
        with Host(self.definition) as host:
            if (past := host.store.runs.under_way()) is None:
                raise Abort(f"no run of {self.definition.name} is under way")
            host.store.runs.cancel(past.id, past.kind)
        return past.id

    def reset(self) -> None:
        """Forgets this environment's cursors and set-aside rows, and the id maps of its destinations."""
        with self._locked() as host:
            host.store.reset(list(host.destinations()))

    def moved(self, connector: str, old: str) -> None:
        """Carries sync state over from a system's old identity to the one that `connector` has now."""
        with self._locked() as host:
            host.store.move(old, host.connector(connector).identity)

    def link(self, connector: str, resource: str, source_id: str, id_: Any | None) -> None:
        """Sets an entry of the id map, or with None removes it: the way to settle a create that is in doubt."""
        with self._locked() as host:
            session = Session(host.store, host, host.connector, planning=False)
            settling.recover(session, host.destinations())
            target = session.target(connector, resource)
            if id_ is None:
                target.ids.forget(source_id)
            elif found := target.get([target.fitter(target.resource.id[0])(id_)], []):
                target.ids.put_many({source_id: next(iter(found))})
            else:
                raise Abort(f"{target.name} has no record with the id {id_}")

    @contextmanager
    def connect(self, name: str) -> Iterator[Any]:
        """One of the pipeline's connectors, open."""
        with Host(self.definition) as host:
            yield host.connector(name)

    @contextmanager
    def _locked(self) -> Iterator[Host]:
        with Host(self.definition) as host:
            host.lock()
            yield host
