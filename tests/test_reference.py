"""docs/reference says what the declarations say, and leaves none out."""

import importlib
import pkgutil

import fieldwright
from fieldwright.records.settings import Settings
from scripts.reference import FOLDER, Reference


def descendants(base):
    for model in base.__subclasses__():
        yield model
        yield from descendants(model)


def test_the_reference_is_up_to_date():
    stored = {path.name: path.read_text("utf-8") for path in FOLDER.iterdir()}
    assert stored == Reference().pages(), "Run: make reference"


def test_every_declaration_is_in_the_reference_and_describes_its_keys():
    for module in pkgutil.walk_packages(fieldwright.__path__, "fieldwright."):
        if module.name.split(".")[1] not in ("__main__", "server", "service"):
            importlib.import_module(module.name)
    reference = Reference()
    reference.pages()
    shown = {model["title"] for model in reference.shown}
    ours = [model for model in descendants(Settings) if model.__module__.startswith("fieldwright.")]
    used = [model for model in ours if model.model_fields and not model.__subclasses__() and model.__name__[0] != "_"]
    missing = [model.__name__ for model in used if model.__name__ not in shown]
    assert missing == [], "Say in authoring/declarations.py where in the file these stand"
    fields = [(model["title"], name, field) for model in reference.shown for name, field in model["properties"].items()]
    assert [(title, name) for title, name, field in fields if not field.get("description")] == []
