"""A large file that is shared among processes gives exactly what one process gives."""

import json
import os
import random

import pytest
from support.project import read, step

from fieldwright.engine import forks, sharing

ODD = [
    '{n},"two\nlines",1',
    "{n},ragged,1,1",
    "{n},bad,x",
    "{n},skip,1",
    "",
    '{n},5" nail,1',
    '{n},"open,1',
    "{n},a\rb,1",
]
RULES = {"no": "no", "name": {"from": "name", "code": "logger.info(value) if value == 'log' else value"}}
RULES["n"] = {"from": "n", "type": "integer"}


@pytest.fixture
def outcome(project, monkeypatch):
    monkeypatch.setattr("fieldwright.connectors.files.cuts.SMALLEST_PART", 100)
    monkeypatch.setattr("fieldwright.connectors.files.text.FIRST_BLOCK", 200)
    monkeypatch.setattr("fieldwright.engine.wiring.IN_CACHE", 7)
    monkeypatch.setattr(forks, "is_only_thread", lambda: True)
    joins, hand_in = [], sharing._Part.hand_in
    monkeypatch.setattr(sharing._Part, "hand_in", lambda fork: joins.append(hand_in(fork)))

    def outcome(cores, connector="csv", rules=RULES):
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(cores))
        mapping = step("map", fields=rules, skip_record="record.name == 'skip'")
        report = project.pipeline(
            read("in", connector), mapping, step("write", connector="jsonl", resource="out")
        ).run()
        log = [line["message"] for line in project.load().run_details(report.run)["log"] if line["level"] == "info"]
        failures = sorted(report.failures, key=lambda failure: failure["position"])
        return report.error, report.counts, failures, log, (project.folder / "out.jsonl").read_text()

    outcome.joins = joins
    return outcome


@pytest.mark.parametrize("seed", range(24))
def test_any_csv(project, outcome, seed):
    chance = random.Random(seed)
    kinds = ["{n},Søren,1"] * 6 + ["{n},log,1", *chance.sample(ODD, 3)]
    rows = "".join(chance.choice(kinds).format(n=n) + "\n" for n in range(150))
    project.file(
        "in.csv", ("\ufeffTitle,,\nno,name,n\n0,first,1\n" + rows).replace("\n", chance.choice(["\n", "\r\n"]))
    )
    assert outcome(chance.randint(2, 4)) == outcome(1)


def test_json_lines_are_really_shared_and_failures_can_be_retried(project, outcome):
    rows = ({"no": n, "name": "a", "n": "x" if n == 90 else n} for n in range(100))
    project.file("in.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    assert outcome(1, "jsonl") == outcome(3, "jsonl") and len(outcome.joins) == 2
    assert [failure["position"] for failure in project.retry().failures] == ["in.jsonl:91"]


def test_an_abort_in_a_later_part_is_met_by_the_first_process(project, outcome):
    project.file("out.jsonl", "before")
    project.file("in.csv", "no,name,n\n" + "".join(f"{n},a,1\n" for n in range(100)))
    error, *_, text = outcome(2, rules={"no": {"code": "if record.no == '95':\n  raise ZBSPipelineException('halt')"}})
    assert "in.csv:97" in error and text == "before" and not outcome.joins


def test_code_with_state_is_not_shared(project, outcome):
    project.file("in.csv", "no,name,n\n" + "".join(f"{n},a,1\n" for n in range(100)))
    assert outcome(2, rules={"i": {"code": "index"}})[-1].endswith('{"i":99}\n') and not outcome.joins
