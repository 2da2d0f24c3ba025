"""The plans and undo previews that are being made or read."""

from __future__ import annotations

import threading
from dataclasses import dataclass, field
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request

from fieldwright.api.review import Review
from fieldwright.server.workbench.pages import Target
from fieldwright.service.logs import log_fault

KEPT = 20


@dataclass
class Sitting:
    """A review, with what the pages know about it."""

    review: Review
    content: bytes  # of the pipeline file, when the review began
    form: dict[str, Any]  # the choices as they were typed
    run: str | None = None  # the run that it led to
    starting: threading.Lock = field(default_factory=threading.Lock)


class Reviews:
    """Each pipeline has one plan and one undo preview in each environment: a new one takes the place of the last."""

    def __init__(self) -> None:
        self._sittings: dict[tuple[str, str, bool], Sitting] = {}
        self._lock = threading.Lock()

    def begin(self, target: Target, form: dict[str, Any], undo: str | None = None, **options: Any) -> None:
        content = target.path.read_bytes()
        sitting = Sitting(Review(target.load().definition, undo, **options), content, form)
        place = target.file, target.environment, bool(undo)
        with self._lock:
            self._drop(place)
            self._sittings[place] = sitting
            if len(self._sittings) > KEPT:
                self._drop(next(iter(self._sittings)))
        threading.Thread(target=_work, args=[sitting.review], name="review", daemon=True).start()

    def _drop(self, place: tuple[str, str, bool]) -> None:
        if sitting := self._sittings.pop(place, None):
            sitting.review.cancel()

    def latest(self, target: Target, undo: bool = False) -> Sitting | None:
        return self._sittings.get((target.file, target.environment, undo))

    def named(self, target: Target, id_: str) -> Sitting:
        """The one that a page showed, so that nobody runs what they have not seen."""
        for sitting in (self.latest(target), self.latest(target, undo=True)):
            if sitting and sitting.review.id == id_:
                return sitting
        raise HTTPException(
            409, "a newer plan has taken the place of this one, or the server was restarted. Plan again"
        )


def _work(review: Review) -> None:
    try:
        review.work()
    except BaseException:
        log_fault("a plan failed", pipeline=review.definition.name)


def _reviews(request: Request) -> Reviews:
    reviews: Reviews = request.app.state.reviews
    return reviews


Reviewed = Annotated[Reviews, Depends(_reviews)]
