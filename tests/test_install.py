"""The wheel is complete, and runs the main job away from the checkout."""

import json
import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
# What the extras bring, by the name under which it is imported.
OPTIONAL = "psycopg pymysql fsspec paramiko s3fs dbos fastapi starlette uvicorn jinja2 prometheus_client sqlalchemy"
WITHOUT_EXTRAS = f"""
import sys
sys.modules.update(dict.fromkeys({OPTIONAL.split()}))
import fieldwright.cli.main
assert "site" in fieldwright.__file__.split("/")
fieldwright.cli.main.main()
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as built:
        built.extractall(folder / "site")
    return folder / "site"


@pytest.fixture
def installed(wheel, tmp_path):
    def command(*arguments, status=0):
        environ = os.environ | {"PYTHONPATH": str(wheel), "PYTHONDONTWRITEBYTECODE": "1"}
        program = [sys.executable, "-c", WITHOUT_EXTRAS, *arguments]
        done = subprocess.run(program, cwd=tmp_path, env=environ, capture_output=True, text=True)
        assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
        return done

    return command


def files(folder):
    found = {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}
    return {path for path in found if "__pycache__" not in path.parts}


def test_the_wheel_holds_every_file_of_the_package(wheel):
    assert files(wheel / "fieldwright") == files(ROOT / "src" / "fieldwright")
    assert (wheel / "fieldwright" / "starter" / "customers.csv").exists()


def test_the_main_job_runs_without_any_extra(installed):
    assert "plan" in installed("--help").stdout
    installed("init", ".")
    assert json.loads(installed("run", "pipeline.yaml", "--json").stdout)["counts"]["created"] == 10


@pytest.mark.parametrize("extra", ["postgresql", "mariadb"])
def test_a_missing_driver_names_its_install_command(installed, project, extra):
    project.yaml(f"""
        name: case
        connectors: {{db: {{type: sql, url: "{extra}://me@127.0.0.1/shop"}}}}
        steps: [{{type: read, config: {{connector: db, resource: part}}}}]
    """)
    assert f'pip install ".[{extra}]"' in installed("run", "pipeline.yaml", status=1).stderr


@pytest.mark.parametrize("command", ["serve", "worker"])
def test_a_missing_server_names_its_install_command(installed, command):
    assert 'pip install ".[server]"' in installed(command, ".", status=1).stderr


@pytest.mark.parametrize("extra", ["sftp", "s3"])
def test_a_missing_file_system_names_its_install_command(installed, project, extra):
    project.yaml(f"""
        name: case
        connectors: {{drop: {{type: csv, url: "{extra}://127.0.0.1/out"}}}}
        steps: [{{type: read, config: {{connector: drop, resource: part}}}}]
    """)
    assert f'pip install ".[{extra}]"' in installed("run", "pipeline.yaml", status=1).stderr


def test_a_store_without_its_driver_names_its_install_command(installed, monkeypatch):
    installed("init", ".")
    monkeypatch.setenv("FIELDWRIGHT_STORE", "postgresql://me@127.0.0.1/state")
    assert 'pip install ".[postgresql]"' in installed("run", "pipeline.yaml", status=1).stderr


def test_the_manual_lists_every_extra():
    page = (ROOT / "docs" / "install.md").read_text("utf-8")
    assert [extra for extra in EXTRAS if f"`{extra}`" not in page] == []
