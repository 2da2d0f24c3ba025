"""Times the workbench's pages on a large plan and a long history: `python -m scripts.workbench_speed`."""

import statistics
import tempfile
import time
from pathlib import Path

import fieldwright
from scripts.browser import make_plan, signed_in

CHANGES, RUNS = 100_000, 10_000
FIELDS = ["sku", *(f"field_{n}" for n in range(1, 10))]
PIPELINE = """name: {name}
connectors:
  files: {{type: csv}}
  db: {{type: sql, url: "sqlite:///{name}.db"}}
steps:
  - {{type: read, config: {{connector: files, resource: {name}}}}}
  - {{type: sync_record, config: {{connector: db, resource: part, key: sku, create_table: true}}}}
"""


def pipeline(folder: Path, name: str) -> fieldwright.Pipeline:
    (folder / f"{name}.yaml").write_text(PIPELINE.format(name=name))
    return fieldwright.load(folder / f"{name}.yaml")


def export(folder: Path, name: str, rows: range, version: int) -> None:
    """Each version differs from the others in one of every row's fields."""
    lines = ([f"P{n:06}", *(f"value {n} {version * (n % 9 == k)}" for k in range(len(FIELDS) - 1))] for n in rows)
    (folder / f"{name}.csv").write_text("\n".join(map(",".join, [FIELDS, *lines])))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        long = pipeline(folder, "long")
        for version in range(RUNS):
            export(folder, "long", range(version % 1000 * 10, version % 1000 * 10 + 10), version)
            long.run()
        export(folder, "large", range(CHANGES), 0)
        run = pipeline(folder, "large").run().run
        export(folder, "large", range(CHANGES // 2, CHANGES * 3 // 2), 1)
        plan, past = "/plan?file=large.yaml", f"/history/run?file=large.yaml&run={run}"
        pages = {
            "Plan: first page": plan,
            "Plan: last page": f"{plan}&page={CHANGES}",
            "Plan: by action and field": f"{plan}&action=update&field=field_3&page=50",
            "Plan: by key": f"{plan}&key=777",
            "Run: last page": f"{past}&page={CHANGES}",
            "Run: by key": f"{past}&key=777",
            "History: last page": f"/history?file=long.yaml&page={RUNS}",
            "History: chart of 90 days": "/history?file=long.yaml&span=quarter",
            "History: search by key": "/history/search?file=long.yaml&key=P000777",
            "Home": "/",
        }
        with signed_in(folder) as page:
            began = time.perf_counter()
            make_plan(page, "large.yaml")
            print(f"Making the plan: {time.perf_counter() - began:.1f} s")
            for name, address in pages.items():
                times = []
                for _ in range(7):
                    assert page.goto(address).ok
                    times.append(page.evaluate("performance.getEntriesByType('navigation')[0].toJSON()"))
                answered, loaded = (
                    statistics.median(one[end] for one in times) for end in ("responseEnd", "domComplete")
                )
                print(f"{name}: answered in {answered:.0f} ms, loaded in {loaded:.0f} ms")


if __name__ == "__main__":
    main()
