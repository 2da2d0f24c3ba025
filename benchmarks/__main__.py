"""Times fieldwright beside its peers, and prints the results as Markdown."""

import argparse
import signal
import sys
import tempfile
from pathlib import Path

from benchmarks import cache, contest, report
from benchmarks.workload import workloads


def _options(known):
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", type=str.capitalize, metavar="WORKLOAD", help=", ".join(known))
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of the input")
    parser.add_argument("--repeat", type=int, default=1, metavar="N", help="report the median of N rounds")
    parser.add_argument("--only", action="append", metavar="CONTENDER", help="run just this one; may be repeated")
    parser.add_argument("--case", action="append", help="run just this case of Wide; may be repeated")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep each run's folder, with its output and log")
    parser.add_argument("--write-docs", action="store_true", help="put the results into docs/benchmarks.md")
    options = parser.parse_args()
    if unknown := set(options.names) - set(known):
        parser.error(f"no workload is named {min(unknown)}; choose from {', '.join(known)}")
    options.names = options.names or list(known)
    contenders = sorted({contender.name for name in options.names for contender in known[name].contenders})
    if unknown := set(options.only or ()) - set(contenders):
        parser.error(f"no contender is named {min(unknown)}; choose from {', '.join(contenders)}")
    cases = [case for name in options.names for case in known[name].cases]
    if unknown := set(options.case or ()) - set(cases):
        parser.error(f"no case is named {min(unknown)}; choose from {', '.join(cases)}")
    if options.scale <= 0 or options.repeat < 1:
        parser.error("--scale and --repeat must be above 0")
    if options.write_docs and (options.only or options.case):
        parser.error("--write-docs reports every contender and case, so leave out --only and --case")
    if options.keep and options.keep.exists() and any(options.keep.iterdir()):
        parser.error(f"{options.keep} is not empty; a first run needs a fresh folder")
    return options


def main():
    known = {workload.name: workload for workload in workloads()}
    options = _options(known)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    cache.compile_bytecode()
    conditions, sound = report.conditions(options.scale, options.repeat), True
    cache.CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache.CACHE) as scratch:  # /tmp may be in memory, which would flatter writes
        folder = (options.keep or Path(scratch)).resolve()
        for name in options.names:
            contenders = [one for one in known[name].contenders if not options.only or one.name in options.only]
            if not contenders:
                continue
            if options.case:
                known[name].cases = {case: run for case, run in known[name].cases.items() if case in options.case}
            result = contest.hold(
                known[name], contenders, folder, scale=options.scale, repeat=options.repeat, keep=bool(options.keep)
            )
            section = report.section(result)
            print(section, flush=True)
            sound &= result.sound
            if options.write_docs and result.sound:
                page = report.rewritten(report.PAGE.read_text("utf-8"), {name: f"{section}\n{conditions}"}, known)
                report.PAGE.write_text(page, "utf-8")
    print(conditions)
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
