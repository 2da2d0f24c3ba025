"""A connector outside any run, for testing it alone."""

from contextlib import nullcontext

from fieldwright.records.secrets import Secrets
from fieldwright.records.settings import validated
from fieldwright.records.where import Where


class Tokens(dict):
    put = dict.__setitem__

    def locked(self, name):
        return nullcontext()


class Host:
    def __init__(self, folder, planning=False):
        self.folder, self.planning = folder, planning
        self.secrets, self.tokens = Secrets(), Tokens()
        self.withheld, self.made, self.logged = [], [], []
        self.withhold, self.irreversible = self.withheld.append, self.made.append

    def namespace(self, names):
        return {}

    def log(self, level, message):
        self.logged.append((level, message))

    def meanwhile(self):
        pass

    def checkpoint(self, writing=False):
        pass

    def pace(self, system):
        return None

    def scratch(self):
        (self.folder / "scratch").mkdir(exist_ok=True)
        return self.folder / "scratch"


def connect(kind, folder, planning=False, **settings):
    where = Where("pipeline.yaml")
    return kind("it", validated(kind.Config, settings, where), where, Host(folder, planning))
