"""Cases for the file formats."""

from benchmarks.workloads.wide import material
from benchmarks.workloads.wide.material import DEPTH, MAP, OUT, WIDTH
from tests.support.project import read, step


def formats(case):
    for label, connector, name, make, count, settings in (
        ("a JSON array of 120 MB", "json", "customers.json", material.customers_json, 300_000, {"root": "data"}),
        ("XML", "xml", "customers.xml", material.customers_xml, 50_000, {}),
        ("YAML", "yaml", "customers.yaml", material.customers_yaml, 5000, {}),
    ):
        case.give(name, make(count := case.scaled(count)))
        case.pipeline(read(name, connector, **settings), MAP, OUT)
        case.run(f"read {label}", count, written=count)
    for connector, count in {"csv": 200_000, "json": 200_000, "xml": 50_000, "excel": 50_000, "yaml": 10_000}.items():
        count = case.customers(count)
        case.pipeline(read("customers"), MAP, step("write", connector=connector, resource="written"))
        case.run(f"write `{connector}`", count, written=count)


def workbook(case):
    case.give("customers.xlsx", material.customers_xlsx(count := case.scaled(850_000)))
    case.pipeline(read("customers", "excel"), MAP, OUT)
    case.run("read a workbook of 110 MB", count, written=count)


def many_files(case):
    count = case.scaled(5000)
    for number in range(count):
        (case.folder / f"drop-{number}.csv").write_text(f"no,name\n{number},a\n")
    case.pipeline(read("drop-*.csv", archive_to="done"), OUT)
    case.run("read and archive a file for each record", count, written=count)


def columns(case):
    case.give("wide.csv", material.wide_csv(count := case.scaled(20_000)))
    kinds = ("string", "integer", "decimal", "string")
    rules = {"ref": "ref"} | {f"f{c}": {"from": f"c{c}", "type": kinds[c % 4]} for c in range(1, WIDTH)}
    case.pipeline(read("wide"), step("map", fields=rules), OUT)
    case.run(f"map {WIDTH} columns", count, written=count)


def nesting(case):
    case.give("deep.jsonl", material.deep_jsonl(count := case.scaled(50_000)))
    rules = {"title": "name"}
    for _ in range(DEPTH):
        rules = {
            "title": "name",
            "sizes": {"from": "parts", "items": {"size": "n"}},
            "child": {"from": "inner", "fields": rules},
        }
    case.pipeline(read("deep", "jsonl"), step("map", fields=rules), OUT)
    case.run(f"map {DEPTH} levels of nesting", count, written=count)
    case.give("deep.jsonl", material.deep_jsonl(count := case.scaled(10_000)))
    rules = {"all": "$..n", "last": ".".join(["inner"] * DEPTH + ["name"]), "sum": {"jsonata": "$sum(**.n)"}}
    case.pipeline(read("deep", "jsonl"), step("map", fields=rules), OUT)
    case.run("search them with JSONPath and JSONata", count, written=count)
