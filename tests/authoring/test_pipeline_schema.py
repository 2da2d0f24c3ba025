"""The editors' schema takes every pipeline that we show, and marks typical mistakes."""

import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from fieldwright.authoring.pipeline_schema import pipeline_schema
from fieldwright.records import jsontext, yamltext

ROOT = Path(__file__).parents[2]
FILES = [path for folder in ("examples", "benchmarks", "src") for path in (ROOT / folder).rglob("pipeline.yaml")]
PAGES = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
STEP = "{type: const, config: {records: []}}"


@pytest.fixture(scope="module")
def mistakes():
    schema = json.loads(json.dumps(pipeline_schema()))
    Draft7Validator.check_schema(schema)
    validator = Draft7Validator(schema)

    def found(text):
        """A list is taken for steps, and a part of a file is made whole."""
        data = json.loads(jsontext.dumps(yamltext.load(text, "case")[0]))
        data = {"steps": data} if isinstance(data, list) else data
        data = {"name": "case"} | ({} if "flows" in data else {"steps": [yamltext.load(STEP, "")[0]]}) | data
        return [f"{error.json_path}: {error.message}" for error in validator.iter_errors(data)]

    found.top_level = set(schema["properties"])
    found.validator = validator
    return found


def test_every_pipeline_file_is_valid(mistakes):
    assert len(FILES) > 10
    assert {path: found for path in FILES if (found := mistakes(path.read_text("utf-8")))} == {}


def test_the_pipelines_and_parts_of_pipelines_in_the_docs_are_valid(mistakes):
    checked = 0
    for page in PAGES:
        for text in re.findall(r"^```yaml.*\n((?s:.*?))^```$", page.read_text("utf-8"), re.MULTILINE):
            data = yamltext.load_all(text, page.name)[0][0]
            steps = isinstance(data, list) and all("config" in item for item in data)
            if (steps or set(data) <= mistakes.top_level) and "[...]" not in text and page.name != "extending.md":
                assert mistakes(text) == [], page.name
                checked += 1
    assert checked > 30


VALID = """
- {type: read, retry: "1,5,10", on_error: {then: skip}, if: true, config: {connector: c, resource: 2024, fields: a}}
- {type: read, retry: 5, config: {connector: c, resource: {code: record.f}, where: {a: 1}, limit: "5"}}
- {type: map, config: {fields: {a: b, c: 3, d: [x, {from: y, optional: yes}], e: {each: {fields: {f: .}}}}}}
- {type: map, config: {fields: {a: {code: true, key: 1}}, source: in.csv, destination: "c:t"}}
- {type: map, config: {fields: {}, source: {type: object, properties: {}}, destination: {connector: c, table: t}}}
- {type: map_fields, config: {mapping: {a: b, c: [d, {field: e}]}, lookups: {f: g}, skip_if_missing: a}}
- {type: http, config: {connector: c, method: post, request_type: application/json, non_failing: "404, 410"}}
- {type: http, config: {connector: c, query: {all: true, n: [1, {code: x}]}, non_failing: 404}}
- {type: sync_record, config: {connector: c, resource: t, after: [{method: m, on: created}], limits: {failed: 5%}}}
- {type: call_method, config: {connector: c, method: read, args: {resource: t}}}
connectors: {c: {type: csv, trim: "${TRIM:-true}", totals: "${TOTALS}"}}
connectors: {c: {type: "${KIND}", url: x}}
connectors: {c: {type: odoo, url: "${U}", database: 2024, api_key: "${K}", timeout: "${T}", write_size: "${N}"}}
connectors: {c: {type: odata, url: u, auth: {type: entra, tenant: "${T}", client_id: i, client_secret: s}}}
connectors: {c: {type: http, url: u, rate_limit: 100/minute, resources: {r: {find: /r, create: {path: /r}}}}}
{connectors: {c: {type: http, auth: {type: bearer}}}, environments: {a: {connectors: {c: {auth: {token: t}}}}, b: }}
{variables: {a: 1, b: {value: "${B}", type: integer}, c: {x: 1}}, x-shared: [1]}
{mail: {host: h, sender: s, port: "${P}"}}
tests: [{name: t, input: {}, fails: true}, {name: u, input: [{}], fails: [text, {field: f}]}]
tests: [{name: v, input: {}, skip: true}]
"""

WRONG = """
stpes: []
steps: []
flows: [{name: a}]
flows: [{name: a, steps: [{type: raed}]}]
- {type: sync}
- {type: read}
- {type: read, connector: c, resource: t}
- {type: read, config: {connector: c}}
- {type: read, config: {connector: c, resource: t, domian: []}}
- {type: read, config: {connector: c, resource: t, limit: many}}
- {type: read, batch_size: "${N}", config: {connector: c, resource: t}}
- {type: read, batch_size: -1, config: {connector: c, resource: t}}
- {type: read, on_error: [{then: ignore}], config: {connector: c, resource: t}}
- {type: map, config: {fields: [a, b]}}
- {type: map, config: {fields: {a: }}}
- {type: map, config: {fields: {a: {form: b}}}}
- {type: map, config: {fields: {a: {from: b, type: int}}}}
- {type: map, config: {fields: {a: {from: b, key: maybe}}}}
- {type: map, config: {fields: {a: {items: {b: [{from: c, lookup: {field: d}}]}}}}}
- {type: map_fields, config: {mapping: {a: {transform: b}}}}
- {type: transform_map, config: {connector: c, target: t, field_map: [{source: a, target_field: b}]}}
- {type: http, config: {connector: c, body: {a: 1}}}
- {type: http, config: {connector: c, path: {record.id}}}
- {type: http, config: {connector: c, paginate: {type: pages}}}
- {type: sync_record, config: {connector: c, resource: t, prune: true}}
connectors: {c: {path: data}}
connectors: {c: {type: xlsx}}
connectors: {c: {type: csv, sheet: 1}}
connectors: {c: {type: odoo, url: u, api_key: k}}
connectors: {c: {type: odoo, url: u, database: d, api_key: k, timeout: $T}}
connectors: {c: {type: http, url: u, auth: {type: bearer}}}
connectors: {c: {type: http, url: u, auth: {type: entra, tenant: t, client_id: i, client_secret: s}}}
environments: {live: {connectors: {c: {ulr: u}}}}
environments: {live: {connector: {}}}
mail: {host: h}
tests: [{name: t, input: {}, expected: {}}]
"""


@pytest.mark.parametrize("text", VALID.strip().splitlines())
def test_shorthands_and_placeholders_are_not_marked(mistakes, text):
    assert mistakes(text) == []


@pytest.mark.parametrize("text", WRONG.strip().splitlines())
def test_a_mistake_is_marked(mistakes, text):
    assert mistakes(text)


def test_a_file_needs_a_name_and_steps(mistakes):
    found = {error.message for error in mistakes.validator.iter_errors({})}
    assert found == {"'name' is a required property", "'steps' is a required property"}


def test_init_points_the_editor_at_the_schema_that_the_command_prints(project):
    project.cli("init", ".")
    named = re.match(r"# yaml-language-server: \$schema=(.+)", project.path.read_text())[1]
    assert (project.folder / named).read_text() == project.cli("schema").stdout
    assert json.loads((project.folder / named).read_text()) == pipeline_schema()
