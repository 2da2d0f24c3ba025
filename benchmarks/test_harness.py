"""The harness notices a wrong or failing contender, and every pipeline that needs no server still runs."""

import contextlib

import pytest

from benchmarks import cache, contest, outputs, report
from benchmarks.contenders import Fieldwright, Shell
from benchmarks.workload import workloads

KNOWN = {workload.name: workload for workload in workloads()}


@pytest.fixture
def hold(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "CACHE", tmp_path / "cache")
    return lambda name, *contenders: contest.hold(KNOWN[name], contenders, tmp_path, scale=1e-4, repeat=1, keep=False)


@pytest.mark.parametrize("name", ["W1", "W2", "W4", "W6", "Group"])
def test_the_pipeline_runs(hold, name):
    result = hold(name, Fieldwright())
    assert result.sound, report.section(result)
    assert all(one.output.records for one in result.measurements)


def test_a_wide_case_is_timed_at_two_sizes_and_its_counts_are_checked(hold, monkeypatch):
    wide = KNOWN["Wide"]
    monkeypatch.setattr(wide, "servers", contextlib.nullcontext)
    monkeypatch.setattr(wide, "cases", {"columns": wide.cases["columns"]})
    result = hold("Wide", *wide.contenders)
    assert result.sound and "Growth" in report.section(result)
    columns = wide.cases["columns"]
    monkeypatch.setattr(wide, "cases", {"wrong": lambda case: (columns(case), case.run("miscounted", 1, written=1))})
    assert "**gave {'written': 20}, not {'written': 1}**" in report.section(hold("Wide", Fieldwright()))


@pytest.mark.parametrize("share", [1, 0.5])
@pytest.mark.parametrize(
    ("script", "shown"),
    [("echo {} > out/a.jsonl", "**output differs**"), ("true", "**no output**"), ("exit 4", "exit status 4")],
)
def test_a_bad_peer_gets_no_ratio(hold, tmp_path, script, shown, share):
    (tmp_path / "peer.sh").write_text(script)
    result = hold("W1", Fieldwright(), Shell("peer", tmp_path / "peer.sh", target=2, share=share))
    assert not result.sound
    assert shown in report.section(result)
    assert "×" not in report.section(result)


def test_a_fingerprint_sees_values_and_repeats_but_not_order_or_spelling():
    def of(*lines):
        return outputs.fingerprint(map(outputs.decode, lines))

    assert of('{"a":1.0,"b":2}', "[3]") == of("[3]", '{"b":2,"a":1}')
    assert of("[1]", "[1]") != of("[2]", "[2]")
    assert of("[1]") != of('["1"]')


def test_writing_one_result_keeps_the_method_and_the_other_results():
    page = "# Page\n\n## Results\n\nNone yet.\n"
    for sections in ({"W2": "### W2: b\n\nkept"}, {"W1": "### W1: a\n\nold"}, {"W1": "### W1: a\n\nnew"}):
        page = report.rewritten(page, sections, KNOWN)
    assert page == "# Page\n\n## Results\n\n### W1: a\n\nnew\n\n### W2: b\n\nkept\n"
