"""Results as Markdown, and their place in docs/benchmarks.md."""

import datetime
import os
import platform
import re
import subprocess

from benchmarks.contenders import ROOT, Fieldwright

PAGE = ROOT / "docs" / "benchmarks.md"
RESULTS = "## Results\n"


def _median_runs(measurements):
    """For each phase and contender the run of median time, or any run that had a problem."""
    phases = {}
    for one in measurements:
        phases.setdefault(one.phase, {}).setdefault(one.contender.name, []).append(one)
    for contenders in phases.values():
        yield [
            next((one for one in runs if one.problem), sorted(runs, key=lambda one: one.seconds)[len(runs) // 2])
            for runs in contenders.values()
        ]


def _verdict(target, met):
    return f"{target}: {'met' if met else '**missed**'}"


def _row(one, ours, workload):
    ratio = target = ""
    if one.problem:
        target = f"**{one.problem}**"
    elif one is ours and workload.memory_target:
        target = _verdict(f"under {workload.memory_target} MB", one.megabytes < workload.memory_target)
    elif workload.compares and ours and not (ours.problem or one is ours or isinstance(one.contender, Fieldwright)):
        ratio = f"{ours.rate / one.rate:.2f}×"
        if wanted := one.contender.target_in(one.phase):
            target = _verdict(f"{wanted:.3g}×", ours.rate / one.rate >= wanted)
    return {
        "Phase": one.phase,
        "Contender": one.contender.name,
        "Records": f"{one.records:,}",
        "Records/s": f"{one.rate:,.0f}",
        "Seconds": f"{one.seconds:.2f}",
        "CPU s": "" if one.cpu_seconds is None else f"{one.cpu_seconds:.2f}",
        "Peak MB": f"{one.megabytes:.0f}",
        **{name: f"{count:,}" for name, count in one.facts.items()},
        "Our speed": ratio,
        "Target": target,
    }


def _growth_row(runs):
    large, small = runs[0], runs[-1]
    problem = large.problem or small.problem
    return {
        "Case": large.phase,
        "Records": f"{large.records:,}",
        "Seconds": f"{large.seconds:.2f}",
        "CPU s": f"{large.cpu_seconds:.2f}",
        "Peak MB": f"{large.megabytes:.0f}",
        "Seconds at a tenth": f"{small.seconds:.2f}" if small is not large else "",
        "MB at a tenth": f"{small.megabytes:.0f}" if small is not large else "",
        "Growth": f"{large.seconds / small.seconds:.1f}×" if small is not large else "",
        "Problem": f"**{problem}**" if problem else "",
    }


def section(contest):
    rows = []
    for runs in _median_runs(contest.measurements):
        if contest.workload.shows_growth:
            rows.append(_growth_row(runs))
            continue
        ours = next((one for one in runs if one.contender is contest.workload.contenders[0]), None)
        rows += [_row(one, ours, contest.workload) for one in runs]
    lines = [f"### {contest.workload.name}: {contest.workload.title}", ""]
    if rows:
        columns = [name for name in max(rows, key=len) if any(row.get(name) for row in rows)]
        rule = ["---" if name in ("Phase", "Case", "Contender", "Target", "Problem") else "--:" for name in columns]
        cells = [columns, rule, *([row.get(name, "") for name in columns] for row in rows)]
        lines += ["| " + " | ".join(line) + " |" for line in cells]
    lines += [f"\n{who} failed: {reason}" for who, reason in contest.failures]
    return "\n".join(lines) + "\n"


def _processor():
    if platform.system() == "Darwin":
        return subprocess.check_output(["sysctl", "-n", "machdep.cpu.brand_string"], text=True).strip()
    listing = subprocess.check_output(["lscpu"], text=True, env={**os.environ, "LC_ALL": "C"})
    return " ".join(re.findall(r"^\s*Model name:\s*(\w.*)", listing, re.MULTILINE)[:1] or [platform.machine()])


def conditions(scale, repeat):
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"Measured on {datetime.datetime.now(datetime.UTC):%Y-%m-%d} with `--scale {scale:g} --repeat {repeat}`: "
        f"{os.cpu_count()} cores ({_processor()}), {memory:.0f} GB, {platform.system()} {platform.machine()}, "
        f"Python {platform.python_version()}.\n"
    )


def rewritten(page, sections, order):
    """The page with these workloads' results replaced. Those of the other workloads stay."""
    method, _, results = page.partition(RESULTS)
    known = {re.match(r"### (\w+)", text)[1]: text for text in re.split(r"(?m)^(?=### )", results)[1:]} | sections
    return method + RESULTS + "".join(f"\n{known[name].strip()}\n" for name in order if name in known)
