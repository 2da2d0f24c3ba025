"""One queued step that waits for an API, on four workers and on one."""

import itertools
import json
import time

from benchmarks import invented, outputs, servers
from benchmarks.fleets import Served, Stopwatch, fleet_of
from benchmarks.workload import Workload
from benchmarks.workloads.w4.api import Api


class Workers(Workload):
    title = "POSTs of 100 ms in a queued step"
    size = 2000
    contenders = (Served("4 workers", processes=4), Served("1 worker", target=3.2))

    def servers(self):
        return servers.postgresql()

    def run(self, trial):
        new = [{name.lower(): cell for name, cell in row.items()} for row in invented.customers(trial.size)]
        (trial.folder / "new.jsonl").write_text("".join(json.dumps(customer) + "\n" for customer in new))
        with (
            Api(latency=0.1) as api,
            trial.server.database() as store,
            fleet_of(trial, store, API_URL=api.url) as fleet,
        ):
            api.stock([])
            stopwatch, run = Stopwatch(trial, fleet), fleet.start()
            while fleet.status(run)["status"] in ("queued", "running"):
                time.sleep(0.1)
            stopwatch.note("", len(new))
        answers = [{"ref": customer["customerno"], "created": True} for customer in new]
        trial.produced(itertools.chain(api.posted, outputs.json_lines(trial.out)), expected=new + answers)
        trial.last.facts["Most at once"] = api.most_at_once
