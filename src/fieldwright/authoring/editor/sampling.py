"""Samples and schemas of a pipeline, read once as a plan would, and kept while someone edits it."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, TypeVar

from fieldwright.authoring import previewing
from fieldwright.authoring.shapes import Shape
from fieldwright.authoring.survey import Survey
from fieldwright.authoring.waiting import started
from fieldwright.engine.execution import Execution
from fieldwright.engine.options import Options
from fieldwright.mapping.tree import Lookup, Resolver
from fieldwright.pipeline.definition import Definition, Flow
from fieldwright.ports import ReadRequest
from fieldwright.records.batch import Batch, joined
from fieldwright.records.errors import Abort, FieldwrightError
from fieldwright.records.paths import Needs
from fieldwright.records.values import Record
from fieldwright.sync.lookups import LookupResolver
from fieldwright.sync.session import Later

T = TypeVar("T")
RECORDS = 100
PATIENCE = 30.0  # seconds for one preview


class TooSlow(Abort):
    def __init__(self) -> None:
        message = f"the preview took more than {PATIENCE:g} s, and was stopped"
        super().__init__(message, "Look for an endless loop in the code, or a system that does not answer.")


def patiently(work: Callable[[], T]) -> T:
    """Code that is being typed may never end, and must not hold a core for good."""
    thread, answer = started(work)
    try:
        return answer.result(PATIENCE)
    except TimeoutError:
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(TooSlow))
        raise TooSlow from None
    except BaseException as error:
        if answer.done() and not isinstance(error, Exception):
            raise Abort("the code called exit") from None
        raise


class Sample(Execution):
    """The first records out of some steps. It stays open, so that lookups and relations can be followed from them."""

    def __init__(self, definition: Definition, flow: Flow) -> None:
        super().__init__(previewing.limited(definition, flow, RECORDS), "plan", Options(), planning=True)
        self.records: list[Record] = []
        self.positions: list[str] = []
        self.earlier: list[Record] = []  # for each record, what the steps so far made of it
        self.error: FieldwrightError | None = None
        self._resolvers: dict[str, Resolver] = {}
        self._begin()

    def read(self, wanted: Needs) -> None:
        batches: list[Batch] = []
        try:
            if self.definition.flows[0].steps:
                batches += previewing.first_batches(self, RECORDS, wanted)
        except FieldwrightError as error:
            self.error = error
        except OSError as error:
            self.error = Abort(str(error))
        if batches:
            whole = joined(batches)
            self.records, self.positions = whole.records(), whole.positions()
            self.earlier = whole.made_earlier()

    def notes(self) -> list[str]:
        found = [f"{call} was not sent, so what it would give is missing here" for call in self.withheld]
        if failures := self.report.failures:
            first = f"{failures[0]['position']}: {failures[0]['message']}"
            found.append(f"{len(failures):,} of the first records failed on the way here, such as {first}")
        return found

    def resolver_for(self, lookup: Lookup, written: set[tuple[str, str]]) -> Resolver:
        """Its answers last as long as the sample. A record in a resource that is `written` may yet come."""
        self.session.later["preview"] = Later(True, written)
        question = repr({**vars(lookup), "where": None, "fields": None, "match": bool(lookup.match)})
        if question not in self._resolvers:
            self._resolvers[question] = LookupResolver(self.session, lookup, "preview")
        return self._resolvers[question]


class KeptSurvey(Survey):
    """Reads each file once."""

    def __init__(self, definition: Definition) -> None:
        super().__init__(definition)
        self._files: dict[tuple[str, str], Shape] = {}

    def resource(self, connector: str, name: str, request: ReadRequest | None = None) -> Shape:
        key = connector, f"{name} {request.filters if request else {}}"
        if key not in self._files:
            self._files[key] = super().resource(connector, name, request)
        return self._files[key]


class Bench(ExitStack):
    """All that is open for one set of connectors and source files, which `key` stands for."""

    def __init__(self, definition: Definition, key: Any) -> None:
        super().__init__()
        self.key, self.definition = key, definition
        self.survey = self.enter_context(KeptSurvey(definition))
        self._samples: dict[str, Sample] = {}
        self.callback(self._drop, 0)

    def sample(self, flow: Flow, wanted: Needs) -> Sample:
        key = repr([(step.label, step.settings) for step in flow.steps])
        if key not in self._samples:
            self._drop(7)
            self._samples[key] = Sample(self.definition, flow)
            self._samples[key].read(wanted)
        self._samples[key] = self._samples.pop(key)
        return self._samples[key]

    def _drop(self, keep: int) -> None:
        while len(self._samples) > keep:
            self._samples.pop(next(iter(self._samples))).close()
