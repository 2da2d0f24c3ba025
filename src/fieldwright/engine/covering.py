"""Which rows of a run that is begun again are in none of the jobs that it has made."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from fieldwright.engine.parcels import parcels_of
from fieldwright.engine.stage import Stage
from fieldwright.records.batch import Batch
from fieldwright.records.spool import Spool
from fieldwright.steps.marks import Mark, Missing, changed_since, digest


def rows_beyond(
    stage: Stage, held: Spool[Batch], had: Sequence[tuple[Mark, str]], covered: Counter[str]
) -> Spool[Batch]:
    """Takes the rows that it meets off `covered`. A changed row fails, if having it twice would do harm."""

    def takes(content: str | None) -> bool:
        if content is None or covered[content] <= 0:
            return False
        covered[content] -= 1
        return True

    unknown = [[i for i, parcel in enumerate(parcels_of(batch)) if not takes(parcel.digest)] for batch in held]
    missing = Missing(row for row in had if covered[row[0].content] > 0)
    does_harm = stage.precedes_once or (stage.step.effect and not stage.step.repeatable)
    rest: Spool[Batch] = Spool()
    for batch in (whole.take(places) for whole, places in zip(held, unknown, strict=True) if places):
        places = []
        for i, parcel in enumerate(parcels_of(batch)):
            spot = parcel.mark.spot
            if not missing.has(spot):
                places.append(i)
            elif takes(missing.same(spot, digest(parcel.record))):
                continue
            elif does_harm:
                stage.run.fail(batch, i, changed_since())
            else:
                places.append(i)
        if places:
            rest.add(batch.take(places))
    return rest
