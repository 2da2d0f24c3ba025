"""The inputs, mappings and tables that several cases share."""

import json
import random
from xml.sax.saxutils import escape

from benchmarks import cache, invented
from tests.support.project import key, step

RULES = {
    "ref": key("CustomerNo"),
    "name": {"code": "f'{record.FirstName} {record.LastName}'"},
    "email": "Email",
    "city": "City",
    "notes": "Notes",
    "credit_limit": {"from": "CreditLimit", "type": "decimal"},
    "since": {"from": "Since", "type": "date", "format": "dd.MM.yyyy"},
}
MAP = step("map", fields=RULES)
OUT = step("write", connector="out", resource="records")
COLUMNS = "name text, email text, city text, notes text, credit_limit numeric(12, 2), since date"
TABLE = f"create table customers (id {{serial}}, ref varchar(20) unique, {COLUMNS})"
WIDTH, DEPTH = 200, 12


@cache.generated
def wide_csv(file, count):
    """Of every four columns one has words, one whole numbers, one decimals, and one is mostly empty."""
    chance = random.Random(5)
    words = invented.words(chance, 5000)
    kinds = (
        lambda: chance.choice(words),
        lambda: chance.randrange(100_000),
        lambda: chance.randrange(100_000) / 100,
        lambda: chance.choice(words) if chance.random() < 0.1 else "",
    )
    rows = ({"ref": f"R{n}", **{f"c{c}": kinds[c % 4]() for c in range(1, WIDTH)}} for n in range(count))
    invented.write_csv(file, rows)


@cache.generated
def deep_jsonl(file, count):
    for number, customer in enumerate(invented.customers(count)):
        node = {"name": customer["Company"], "parts": [{"n": number}, {"n": number + 1}]}
        for level in range(DEPTH):
            node = {"name": f"{customer['City']} {level}", "parts": [{"n": level}], "inner": node}
        file.write(json.dumps(node) + "\n")


@cache.generated
def flawed_csv(file, count):
    """Of every twenty rows, one has a date that no mapping reads and one a limit that the table's check refuses."""
    chance = random.Random(6)
    flaws = [{"Since": "soon"}, {"CreditLimit": "-1"}, *[{}] * 18]

    def rows():
        for number, customer in enumerate(invented.customers(count)):
            if number % 20 == 0:
                chance.shuffle(flaws)
            yield customer | flaws[number % 20]

    invented.write_csv(file, rows())


@cache.generated
def customers_json(file, count):
    json.dump({"meta": {"count": count}, "data": list(invented.customers(count))}, file, ensure_ascii=False)


@cache.generated
def customers_xml(file, count):
    file.write("<customers>\n")
    for customer in invented.customers(count):
        file.write(f"<customer>{''.join(f'<{n}>{escape(cell)}</{n}>' for n, cell in customer.items())}</customer>\n")
    file.write("</customers>\n")


@cache.generated
def customers_yaml(file, count):
    for customer in invented.customers(count):
        file.write("- " + "  ".join(f"{name}: {json.dumps(cell)}\n" for name, cell in customer.items()))


@cache.generated
def customers_xlsx(file, count):
    """With shared strings, as Excel saves it."""
    import xlsxwriter

    with xlsxwriter.Workbook(file.buffer, {"strings_to_urls": False, "strings_to_formulas": False}) as workbook:
        sheet = workbook.add_worksheet()
        for number, customer in enumerate(invented.customers(count), 1):
            if number == 1:
                sheet.write_row(0, 0, customer)
            sheet.write_row(number, 0, (customer | {"CreditLimit": float(customer["CreditLimit"])}).values())
