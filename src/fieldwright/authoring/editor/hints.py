"""What is shown beside a code field: the names that it can use, and examples to start from."""

from __future__ import annotations

_PYTHON = {
    "record": "The current record. In a nested row, the item that its parent read.",
    "index": "The record's position in the batch, from 0.",
    "data": "All records of the batch.",
    "vars": "The pipeline's variables.",
    "arguments": "The run's --arg values.",
    "instance_env": "A dict that all steps of a run share.",
    "instance": "The run's id and name.",
    "environment": "The variables, with the environment's name.",
    "last_execution_date": "When the last complete run began.",
    "env": "The Odoo connector, as recordsets.",
    "logger": "Writes to the run's log.",
    "Decimal": "Exact numbers. arrow, date, datetime and timedelta are there too.",
    "SkipRecord": "Raise it to leave the record out.",
}
_OF_A_RULE = {"value": "What the row's source holds.", "mapped": "The fields that the rows above have made."}
_SCRIPT = {
    "result": "Set skip, skip_reason, set_values or summary in it.",
    "source_record": "In on_before and on_after: the row as it was read.",
    "doc_values": "In on_after: the values that were saved.",
    "doc_name": "In on_after: the id of the record.",
    "action": "In on_after: insert, update or skip.",
    "stats": "In on_complete: inserts, updates, skipped and errors.",
    "transform_map": "This step's settings.",
    "import_batch": "The batch that is being mapped, with its rows.",
    "mantera": "Has log_info(title, message) and log_error.",
}

HINTS = {
    "rule": {
        "names": _OF_A_RULE | _PYTHON,
        "examples": {
            "Tidy text": '" ".join(value.split()).title()',
            "Join two fields": 'f"{record.first} {record.last}"',
            "Correct some values": '{"UK": "GB", "EL": "GR"}.get(value, value)',
            "Choose": '"company" if value else "person"',
            "Split a list": '[part.strip() for part in value.split(",") if part.strip()]',
            "Calculate": 'round(Decimal(value) * Decimal("1.25"), 2)',
            "Skip the record": 'if not value:\n    raise SkipRecord("it is empty")\nvalue',
        },
    },
    "Python": {
        "names": _PYTHON,
        "examples": {"Test a field": 'record.status != "closed"', "Add a field": 'record.origin = "legacy"\nrecord'},
    },
    "http": {
        "names": _PYTHON
        | {"data": "After the request: the parsed answer.", "response": "After the request: status_code and headers."},
        "examples": {"Wrap the body": '{"order": record}', "Pick the records": 'data["items"]'},
    },
    "JSONata": {
        "names": {"record": "The current record. Its fields are there by name too."}
        | {"arguments": _PYTHON["arguments"], "variables": _PYTHON["vars"], "steps": "What earlier steps made."},
        "examples": {"Join two fields": 'first & " " & last', "Add up": "$sum(lines.(qty * price))"},
    },
    "script": {
        "names": _SCRIPT,
        "examples": {
            "Skip a row": 'if not source_record.get("email"):\n    result["skip"] = True',
            "Set a value": 'result["set_values"] = {"origin": "legacy"}',
            "Sum up": 'result["summary"] = f"{stats[\'inserts\']} new"',
        },
    },
}
