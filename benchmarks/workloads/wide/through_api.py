"""A program that uses the Python API. It prints the result of the function that its argument names."""

import csv
import json
import sys
from pathlib import Path

import fieldwright


def _customers():
    with open("customers.csv", encoding="utf-8", newline="") as file:
        yield from csv.DictReader(file)


def run():
    return fieldwright.load("pipeline.yaml").run().counts["created"]


def run_on_input():
    return len(fieldwright.load("pipeline.yaml").run(input=list(_customers())).records)


def run_for_each():
    pipeline = fieldwright.load("pipeline.yaml")
    return sum(pipeline.run(input=customer).counts["created"] for customer in _customers())


def map_each():
    mapper = fieldwright.Mapper(json.loads(Path("pipeline.yaml").read_text())["steps"][0]["config"]["fields"])
    return sum("ref" in mapper.map(customer) for customer in _customers())


if __name__ == "__main__":
    print(globals()[sys.argv[1]]())
