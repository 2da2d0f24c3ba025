"""Remakes the README's picture of the workbench: `python -m scripts.screenshot`. It looks best with the font Inter."""

import shutil
import tempfile
from pathlib import Path

import fieldwright
from scripts.browser import make_plan, signed_in

PICTURE = Path(__file__).parents[1] / "docs" / "workbench.png"
EDITS = {
    "ordre@fjellrev": "faktura@fjellrev",
    "+47 55 50 01 02": "+47 55 50 07 40",
    "Elbhang 77": "Elbhang 79",
    "0351 5550103": "+49 351 5550103",
    "Gämsli Velo AG": "Gämsli Velo GmbH",
    "30.06.2020;I": "30.06.2020;A",
    "Bad Homburg;DE": "Bad Homburg;Deutschland",
}
NEW = """
00470;Moorbirke Möbel GmbH;info@moorbirke.example;+49 441 555110;Torfweg 6;26122;Oldenburg;DE;5.000;3.1.2027;A
00471;Steinadler Optik;laden@steinadler.example;+43 512 555111;Innrain 12;6020;Innsbruck;AT;2.500;4.1.2027;A
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(Path(fieldwright.__file__).parent / "starter", Path(scratch) / "demo"))
        fieldwright.load(folder / "pipeline.yaml").run()
        export = (folder / "customers.csv").read_bytes().decode()
        for old, new in EDITS.items():
            export = export.replace(old, new)
        (folder / "customers.csv").write_bytes((export + NEW).encode())
        with signed_in(folder) as page:
            make_plan(page, "pipeline.yaml")
            page.mouse.move(0, 0)
            page.screenshot(path=PICTURE, caret="initial")


if __name__ == "__main__":
    main()
