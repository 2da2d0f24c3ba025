"""What a step says about being cut into jobs, for `queue`."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

from fieldwright.records.batch import Batch
from fieldwright.records.spool import Spool


class Splitting:
    """A queued step exists once in the run, and once more for each worker that takes its jobs.

    What passes between them is stored, so it holds only values that a record may hold.
    """

    splits = False  # its batches may become jobs
    smallest_job = 1  # rows, where the file sets no `batch_size`

    def cannot_split(self) -> str:
        """Why `queue` is refused, if it is."""
        return "" if self.splits else "this kind of step needs all of its records in one place"

    # In the run

    def before_jobs(self, held: Spool[Batch], again: bool) -> None:
        """Does what needs the whole input. With `again`, after a takeover, jobs have had some of it already."""

    def has_ties(self) -> bool:
        return False

    def ties(self, batch: Batch) -> Sequence[Sequence[Hashable]]:
        """With `has_ties`: for each row, what it touches. Rows that share a tie share a job; see also `STAYS`."""
        raise NotImplementedError

    def for_jobs(self) -> Any:
        """What `as_job` gets."""

    def take_from_job(self, account: Any) -> None:
        """Gets each job's `job_account`."""

    # In a job

    def as_job(self, given: Any) -> None:
        """Called after `start`. The jobs come one after the other, and each ends with `finish`."""

    def job_account(self) -> Any:
        """What the run must know of the job that has just ended."""
