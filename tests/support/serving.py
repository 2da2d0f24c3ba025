"""The `fleet` fixture: servers and workers on the `project` folder, each a process of its own."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import httpx2
import pytest

TOKEN = "a-token-for-the-fleet"
ENDED = ("success", "partial", "failed", "skipped", "cancelled")


def until(condition, seconds=90):
    """What `condition` gives, once that is true."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.03)
    return found


def hook(path="in", **more):
    return {"type": "webhook", "path": path, "auth": "none", **more}


class Member:
    def __init__(self, folder, logs, environ, *arguments):
        self._file = logs
        with logs.open("w") as log, logs.with_suffix(".out").open("w") as out:
            command = [sys.executable, "-m", "fieldwright", *arguments]
            self.process = subprocess.Popen(command, cwd=folder, env=environ, stdout=out, stderr=log)

    @property
    def output(self):
        return self._file.with_suffix(".out").read_text() + self._file.read_text()

    @property
    def log(self):
        return [json.loads(line) for line in self._file.read_text().split("\n")[:-1]]

    def ready(self):
        def has_started():
            assert self.process.poll() is None, self.output
            return "The workbench is at" in self.output or "the worker is ready" in self.output

        until(has_started)
        return self

    @property
    def id(self):
        return [line["worker"] for line in self.log if line["message"].endswith("is ready")][-1]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(60) == 0, self.output


class Fleet:
    def __init__(self, folder, logs):
        self.folder, self._logs, self.members = folder, logs, []
        self.environ = os.environ | {"FIELDWRIGHT_TOKEN": TOKEN}
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx2.Client(base_url=self.url, timeout=90, trust_env=False)

    def share(self, postgresql):
        """Puts the store in this database."""
        (self.folder / ".env").write_text(f"FIELDWRIGHT_STORE={postgresql.url}\n")

    def launch(self, *arguments):
        self.members.append(Member(self.folder, self._logs / f"{len(self.members)}.log", self.environ, *arguments))
        return self.members[-1]

    def serve(self, *flags):
        return self.launch("serve", ".", "--port", str(self.port), *flags).ready()

    def workers(self, count, *flags):
        return [worker.ready() for worker in [self.launch("worker", ".", *flags) for _ in range(count)]]

    def api(self, method, path, body=None, status=None, **query):
        query, headers = {"file": "pipeline.yaml", **query}, {"authorization": f"Bearer {TOKEN}"}
        reply = self.http.request(method, path, json=body, params=query, headers=headers)
        assert reply.status_code == status or (status is None and reply.is_success), reply.text
        return reply.json() if "json" in reply.headers["content-type"] else reply.text

    def start(self, **chosen):
        return self.api("POST", "/api/runs", {"file": "pipeline.yaml", **chosen})["run"]

    def status(self, run, **query):
        return self.api("GET", f"/api/runs/{run}", **query)

    def runs(self, **query):
        return self.api("GET", "/api/runs", limit=1000, **query)

    def ended(self, run, seconds=90, **query):
        until(lambda: self.status(run, **query)["status"] in ENDED, seconds)
        return self.status(run, details=True, **query)

    def close(self):
        self.http.close()
        for member in self.members:
            member.kill()


@pytest.fixture
def fleet(project, tmp_path_factory):
    made = Fleet(project.folder, tmp_path_factory.mktemp("logs"))
    yield made
    made.close()
    for member in made.members:
        print(member.output[-4000:])
