"""Finding the rows that get a call refused."""

import random

import pytest

from fieldwright.records.bulk import refused
from fieldwright.records.errors import PartlyWritten, RecordError


def sifted(count, bad, suspect=lambda rows, first: None, most=None):
    stored, calls = [], []

    def send(rows):
        calls.append(len(rows))
        first = next((n for n, row in enumerate(rows) if row in bad), None)
        if first is not None or len(rows) > (most or count):
            error = RecordError(f"sent {rows}")
            error.suspect = suspect(rows, first)
            raise error
        stored.extend(rows)

    errors = [(n, error.message) for n, error in refused(send, list(range(count)))]
    assert errors == [(n, f"sent [{n}]") for n in sorted(bad)]
    assert stored == [n for n in range(count) if n not in bad]
    return calls


@pytest.mark.parametrize("seed", range(40))
def test_whatever_the_suspect_only_bad_rows_fail_and_the_rest_keep_their_order(seed):
    chance = random.Random(seed)
    count, share = chance.randrange(200), chance.choice([0, 0.01, 0.1, 0.5, 1])
    bad = {n for n in range(count) if chance.random() < share}
    sifted(count, bad, lambda rows, first: chance.choice([None, first, 0, chance.randrange(300)]))


@pytest.mark.parametrize(("bad", "blind", "told"), [(0, 1, 1), (1, 16, 6), (200, 1500, 800), (4000, 4020, 4002)])
def test_the_number_of_calls(bad, blind, told):
    bad = set(random.Random(1).sample(range(4000), bad))
    assert len(sifted(4000, bad)) <= blind
    assert len(sifted(4000, bad, lambda rows, first: first)) <= told


def test_calls_that_are_refused_for_their_size_are_not_sent_again_and_again():
    assert sum(sifted(4000, set(), most=100)) < 5 * 4000


def test_a_call_that_stored_some_rows_is_not_repeated():
    calls, error = [], RecordError("no")

    def send(rows):
        calls.append(rows)
        raise PartlyWritten([1, error, 3])

    assert list(refused(send, ["a", "b", "c"])) == [(1, error)] and len(calls) == 1
