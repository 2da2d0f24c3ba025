"""A loopback API that costs next to nothing: ready-made pages, and POSTs that are answered after a delay."""

import asyncio
import contextlib
import re
import threading

import msgspec

PAGE_SIZE = 500


class Api:
    def __init__(self, latency=0.02):
        self._latency = latency

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=256))
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._server.close()
        self._loop.close()

    def stock(self, records):
        """Lists these records from now on, and forgets what was posted."""
        self.posted, self.most_at_once, self._waiting, self._pages = [], 0, 0, []
        for number, end in enumerate(range(PAGE_SIZE, len(records) + PAGE_SIZE, PAGE_SIZE), 1):
            link = f'Link: <{self.url}/customers?page={number + 1}>; rel="next"\r\n' if end < len(records) else ""
            self._pages.append(_answer({"customers": records[end - PAGE_SIZE : end]}, link))

    async def _serve(self, reader, writer):
        with contextlib.closing(writer), contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                if head.startswith(b"POST"):
                    length = int(re.search(rb"(?i)content-length: *(\d+)", head)[1])
                    writer.write(await self._create(await reader.readexactly(length)))
                else:
                    page = re.match(rb"GET \S*page=(\d+)", head)
                    writer.write(self._pages[int(page[1]) - 1 if page else 0])

    async def _create(self, body):
        record = msgspec.json.decode(body)
        self.posted.append(record)
        self._waiting += 1
        self.most_at_once = max(self.most_at_once, self._waiting)
        await asyncio.sleep(self._latency)
        self._waiting -= 1
        return _answer({"ref": record["customerno"], "created": True})


def _answer(content, headers=""):
    body = msgspec.json.encode(content)
    head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n{headers}\r\n"
    return head.encode() + body
