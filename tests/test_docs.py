"""Runs the examples in the README and docs/, and follows their links.

The words after a block's language say what it is. They take effect in order, in one empty folder for each page:

- `csv file=parts.csv` (any language) writes that file.
- `diff file=parts.csv` changes it.
- `sql database=shop.db` runs the statements in that SQLite file.
- `console run` runs each `$ fieldwright ...`, `$ cat FILE` or `$ pip install FOLDER` line.
  The lines below a command must come in that order in its output, then its standard error.
  `...` stands for any text, and no printed record may be left out.
  A command that ends with `# exit 3` must end with that status, any other with 0.
- `python run` is a doctest.

Any other `yaml` block must at least be valid YAML.
"""

import doctest
import os
import re
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from fieldwright.records import yamltext
from scripts.reference import anchor

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*) *(.*)\n((?s:.*?))^```$", re.MULTILINE)


def output_of(project, command):
    program, *arguments = shlex.split(command, comments=True)
    if program == "cat":
        return (project.folder / arguments[0]).read_text("utf-8-sig"), ""
    if program == "pip":
        offline = ["--no-index", "--no-build-isolation", "--target", "site"]
        subprocess.run([sys.executable, "-m", "pip", *arguments, *offline], cwd=project.folder, check=True)
        return "", ""
    assert program == "fieldwright"
    status = re.search(r"# exit (\d)$", command)
    done = project.cli(*arguments, status=int(status[1]) if status else 0)
    return done.stdout, done.stderr


def check_session(project, text):
    for part in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
        command, *shown = part.splitlines()
        out, err = output_of(project, command)
        lines = iter((out + err).splitlines())
        for wanted in filter(None, shown):
            pattern = ".*".join(map(re.escape, wanted.split("...")))
            assert any(re.fullmatch(pattern, line) for line in lines), f"{command} lacks {wanted!r}:\n{out}{err}"
        assert sum(line.startswith('{"') for line in out.splitlines()) == sum(line.startswith('{"') for line in shown)


def apply_diff(file, diff):
    old, new = ("".join(line[1:] for line in diff.splitlines(True) if line[0] != other) for other in "+-")
    text = file.read_text("utf-8")
    assert text.count(old) == 1, diff
    file.write_text(text.replace(old, new), "utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page(project, monkeypatch, page):
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("PYTHONPATH", str(project.folder / "site"), prepend=os.pathsep)
    for language, role, text in BLOCK.findall(page.read_text("utf-8")):
        word, _, name = role.partition("=")
        if (language, word) == ("diff", "file"):
            apply_diff(project.folder / name, text)
        elif word == "file":
            (project.folder / name).parent.mkdir(parents=True, exist_ok=True)
            project.file(name, text)
        elif word == "database":
            with closing(sqlite3.connect(project.folder / name)) as database:
                database.executescript(text)
        elif (language, word) == ("console", "run"):
            check_session(project, text)
        elif (language, word) == ("python", "run"):
            example = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
            assert example.examples and not doctest.DocTestRunner().run(example).failed
        else:
            assert not word, f"{page.name} has a block of the unknown kind {role!r}"
            if language == "yaml":
                assert yamltext.load_all(text, page.name)


def test_every_link_leads_somewhere():
    def prose(page):
        return BLOCK.sub("", page.read_text("utf-8"))

    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*/README.md")]:
        for file, heading in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
            target = page.parent / file if file else page
            headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE) if heading and target.is_file() else []
            if not target.exists() or (heading and heading not in map(anchor, headings)):
                broken.append(f"{page.relative_to(ROOT)}: {file}#{heading}")
    assert broken == []


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name}" not in readme] == []
