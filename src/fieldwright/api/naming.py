"""Names for the related records in past changes. The journal has only their ids, so their system is asked."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from operator import itemgetter

from fieldwright.engine.host import Host
from fieldwright.pipeline.definition import Definition
from fieldwright.records.errors import FieldwrightError
from fieldwright.records.values import Record
from fieldwright.sync.changes import add_labels
from fieldwright.sync.items import grouped
from fieldwright.sync.session import Session

PATIENCE = 2.0  # seconds; the history is needed most while a system is down


def with_names(definition: Definition, changes: Sequence[Record]) -> Sequence[Record]:
    """With the names that they have now. A system that is slow, down or no longer the pipeline's gives none."""
    named = deepcopy(list(changes))
    asking = threading.Thread(target=_name, args=[definition, named], name="naming", daemon=True)
    asking.start()
    asking.join(PATIENCE)
    return changes if asking.is_alive() else list(map(definition.secrets.masked, named))


def _name(definition: Definition, changes: list[Record]) -> None:
    with suppress(FieldwrightError), Host(definition, planning=True) as host:
        session = Session(host.store, host, host.connector, planning=True, pauses=())
        connectors = host.destinations() if changes else {}
        for (destination, resource), alike in grouped(changes, itemgetter("destination", "resource")).items():
            if destination in connectors:
                with suppress(FieldwrightError):
                    add_labels(session.target(connectors[destination], resource), [one["fields"] for one in alike])
