"""The quick ways with a whole batch give what the plain ways do."""

import pickle
import random
from datetime import date, datetime
from decimal import Decimal

import pytest

from fieldwright.records.bare import bare
from fieldwright.records.batch import Batch
from fieldwright.records.packing import ByColumn
from fieldwright.records.values import Link, without_bookkeeping

FLAT = ["a", "", "nul\0", None, 1, True, 1.0, Decimal("1.50"), date(2020, 1, 2), datetime(2020, 1, 2, 3), b"a"]
NESTED = [Link(3, {"name": "a"}), {"a": 1, "___keys": ["a"]}, [{"___id": 1}], (1, 2)]


def table(chance, values):
    names = chance.sample(["a", "b", "c", "___keys", "___id"], chance.randint(0, 4))
    kinds = [chance.sample(values, chance.randint(1, 2)) for _ in names]
    return names, [tuple(map(chance.choice, kinds)) for _ in range(chance.randint(0, 4))]


@pytest.mark.parametrize("seed", range(4))
def test_bookkeeping_is_left_out(seed):
    chance = random.Random(seed)
    for _ in range(100):
        names, rows = table(chance, FLAT + NESTED)
        positional = Batch.read("", range(len(rows)), rows, names, marked=True)
        for batch in (positional, positional.derive(positional.records())):
            before = repr(batch.rows)
            found, expected = bare(batch).records(), without_bookkeeping(batch.records())
            assert repr(found) == repr(expected) and repr(batch.rows) == before
            assert Link not in {type(value) for record in found for value in record.values()}


@pytest.mark.parametrize("seed", range(4))
def test_rows_come_out_of_a_pickle_with_their_types(seed):
    chance = random.Random(seed)
    for _ in range(100):
        _, rows = table(chance, FLAT + NESTED)
        assert repr(pickle.loads(pickle.dumps(ByColumn(rows)))) == repr(rows)
