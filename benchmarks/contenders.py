"""The kinds of program that a workload can time."""

import dataclasses
import shutil
import sys
from pathlib import Path

from benchmarks import cache

ROOT = cache.HERE.parent
FIELDWRIGHT = Path(sys.executable).with_name("fieldwright")
CHECKOUT = {"PYTHONPATH": ROOT / "src"}  # the variables under which it runs this checkout's source


@dataclasses.dataclass(frozen=True)
class Contender:
    """`target` is how many times faster fieldwright should be: one number, or one for each phase.

    A slow peer gets only a `share` of the input, and is compared by its rate.
    """

    name: str
    script: str
    target: float | dict[str, float] | None = None
    share: float = 1.0

    def target_in(self, phase):
        return self.target.get(phase) if isinstance(self.target, dict) else self.target

    def prepare(self, home, folder, arguments):
        """Gives the command and its environment. `home` is the workload's folder, and `folder` the working one."""
        raise NotImplementedError


@dataclasses.dataclass(frozen=True)
class Fieldwright(Contender):
    name: str = "fieldwright"
    script: str = "pipeline.yaml"
    flags: tuple[str, ...] = ()

    def prepare(self, home, folder, arguments):
        shutil.copy(home / self.script, folder / "pipeline.yaml")  # its history is kept beside it
        return [FIELDWRIGHT, *(arguments or ["run"]), *self.flags, "pipeline.yaml"], CHECKOUT


class Python(Contender):
    def prepare(self, home, folder, arguments):
        module = ".".join((home / self.script).resolve().relative_to(ROOT.resolve()).with_suffix("").parts)
        environ = {"PYTHONPATH": ROOT, "DLT_DATA_DIR": folder / "dlt", "RUNTIME__DLTHUB_TELEMETRY": "false"}
        return [cache.peers_python(), "-m", module, *arguments], environ


class Node(Contender):
    def prepare(self, home, folder, arguments):
        return ["node", home / self.script, *arguments], {"NODE_PATH": cache.node_modules()}


class Shell(Contender):
    def prepare(self, home, folder, arguments):
        return ["sh", home / self.script, *arguments], {}
