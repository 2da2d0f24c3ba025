"""Sharing rows out among jobs, and putting what they made back in order."""

import itertools

from hypothesis import given
from hypothesis import strategies as st

from fieldwright.engine.cutting import NO_JOB, job_numbers
from fieldwright.engine.parcels import Parcel, Sorter
from fieldwright.records.values import STAYS


@given(st.lists(st.lists(st.sampled_from([*"abcdefghij", STAYS]), max_size=2), max_size=30), st.integers(1, 5))
def test_rows_with_a_tie_in_common_share_a_job(ties, size):
    jobs = job_numbers(ties, itertools.repeat(size))
    for (one, job), (other, others_job) in itertools.combinations(zip(ties, jobs, strict=True), 2):
        assert job == others_job or set(one).isdisjoint(other)
    assert all(job == NO_JOB for own, job in zip(ties, jobs, strict=True) if STAYS in own)
    assert all(job != NO_JOB for own, job in zip(ties, jobs, strict=True) if not own)
    if not any(ties):
        assert jobs == [n // size for n in range(len(ties))]


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 3))), st.permutations(range(6)))
def test_what_jobs_made_comes_out_in_the_order_of_the_input(rows, endings):
    made = [
        (job, Parcel(turn, "", None, None, {"n": n}, {}))
        for turn, (job, count) in enumerate(rows)
        for n in range(count)
    ]
    sorter = Sorter()
    for ended in endings:
        sorter.add([parcel for job, parcel in made if job == ended])
    assert list(sorter.drain()) == [parcel for _, parcel in made]
