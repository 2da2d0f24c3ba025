"""Webhooks from many clients, each of which becomes a run that syncs one record."""

import asyncio
import contextlib
import json
import re
import time

from benchmarks import servers
from benchmarks.fleets import Served, Stopwatch, fleet_of
from benchmarks.workload import Workload

CLIENTS = 32


class Webhooks(Workload):
    title = f"requests from {CLIENTS} clients"
    size = 5000
    contenders = (Served("store in PostgreSQL"), Served("store in SQLite", shared=False))
    compares = False

    def servers(self):
        return servers.postgresql()

    def run(self, trial):
        with trial.server.database() as database, fleet_of(trial, database, DATABASE_URL=database.url) as fleet:
            database.sql("CREATE TABLE orders (id serial PRIMARY KEY, number int, total numeric)")
            database.sql("CREATE INDEX ON orders (number)")
            first, rest = range(trial.size // 2), range(trial.size // 2, trial.size * 3 // 2)
            stopwatch = Stopwatch(trial, fleet)
            waits = sorted(asyncio.run(send(fleet, first)))
            stopwatch.note("accepted", len(first))
            trial.last.facts = {f"p{n} ms": round(1000 * waits[len(waits) * n // 100]) for n in (50, 99)}
            self.check(trial, database, stopwatch, "accepted and run", first)
            stopwatch = Stopwatch(trial, fleet)
            asyncio.run(send(fleet, rest, kill_after=len(rest) // 2))
            self.check(trial, database, stopwatch, "the same, killed midway", rest)
            trial.last.cpu_seconds = None  # that of the killed server is lost

    def check(self, trial, database, stopwatch, phase, numbers):
        stored, quiet = "FROM orders WHERE number >= :first", time.monotonic() + 60
        count = 0
        while count < len(numbers) and time.monotonic() < quiet:
            time.sleep(0.2)
            before, [(count,)] = count, database.sql(f"SELECT count(*) {stored}", first=numbers[0])
            quiet = time.monotonic() + 60 if count > before else quiet
        stopwatch.note(phase, len(numbers))
        found = database.sql(f"SELECT number {stored}", first=numbers[0])
        trial.produced(({"number": n} for (n,) in found), expected=[{"number": n} for n in numbers])


async def send(fleet, numbers, kill_after=None):
    """Sends each until it is acknowledged, and never after that. Gives the seconds that each answer took."""
    numbers, waits = iter(numbers), []

    async def client():
        number = next(numbers, None)
        while number is not None:
            with contextlib.suppress(OSError, asyncio.IncompleteReadError):
                reader, writer = await asyncio.open_connection("127.0.0.1", fleet.port)
                with contextlib.closing(writer):
                    while number is not None:
                        waits.append(await post(reader, writer, number))
                        number = next(numbers, None)
                        if len(waits) == kill_after:
                            fleet.members[-1].kill()
                            await asyncio.to_thread(fleet.serve)
                    return
            await asyncio.sleep(0.2)

    await asyncio.gather(*(client() for _ in range(CLIENTS)))
    return waits


async def post(reader, writer, number):
    body, began = json.dumps({"order": {"number": number, "total": number % 997 / 4}}), time.perf_counter()
    head = "POST /hooks/orders HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer a-token-for-the-benchmark\r\n"
    writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
    answer = await reader.readuntil(b"\r\n\r\n")
    await reader.readexactly(int(re.search(rb"(?i)content-length: *(\d+)", answer)[1]))
    assert answer.startswith(b"HTTP/1.1 202"), answer
    return time.perf_counter() - began
