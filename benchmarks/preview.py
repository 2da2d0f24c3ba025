"""How long the editor's previews take on a mapping of 100 fields. Run it with `python -m benchmarks.preview`."""

import statistics
import tempfile
import time
from pathlib import Path

from fieldwright.authoring.editor.editor import Editor

STEP = ("steps", 1)
KINDS = [  # a rule, and the cell that it reads
    *[("{0}", "text {0}")] * 6,
    ("{{from: {0}, type: decimal, locale: de}}", "{0},50"),
    ("{{from: {0}, type: date, format: d.M.yyyy}}", "13.03.2021"),
    ("{{from: {0}, values: {{A: true, I: false}}}}", "A"),
    ("{{from: {0}, code: value.upper()}}", "text {0}"),
] * 10
HEAD = """name: wide
connectors: {csv: {type: csv}, db: {type: sql, url: "sqlite:///wide.db"}}
steps:
  - {type: read, config: {connector: csv, resource: wide}}
  - type: map
    config:
      fields:
"""
TAIL = "  - {type: sync_record, config: {connector: db, resource: wide, key: f0, create_table: true}}\n"


def timed(name, work, times=21):
    walls, cpus = [], []
    for n in range(times):
        wall, cpu = time.perf_counter(), time.process_time()
        work(n)
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    print(f"{name:20} {statistics.median(walls) * 1000:5.0f} ms wall {statistics.median(cpus) * 1000:5.0f} ms CPU")


def main(folder):
    rows = [[f"c{n}" for n in range(100)], *([cell.format(row) for _, cell in KINDS] for row in range(10_000))]
    (folder / "wide.csv").write_text("".join(";".join(row) + "\n" for row in rows))
    rules = "".join(f"        f{n}: {rule.format(f'c{n}')}\n" for n, (rule, _) in enumerate(KINDS))
    (folder / "wide.yaml").write_text(HEAD + rules + TAIL)
    editor, row = Editor(folder, folder / "wide.yaml"), (*STEP, "config", "fields", "f49")

    def change(n):
        return lambda changes: changes.save_row(STEP, row, ["f49"], {"from": "c49", "code": f"value * {n}"})

    timed("first opening", lambda n: editor.step(STEP), 1)
    version = editor.outline()["version"]
    timed("another record", lambda n: editor.step(STEP, n))
    timed("a changed row", lambda n: editor.draft(version, STEP, change(n)))
    timed("save and show", lambda n: (editor.edit(editor.outline()["version"], change(n)), editor.step(STEP)))
    editor.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
