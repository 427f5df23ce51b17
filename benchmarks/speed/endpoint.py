"""An API on loopback whose replies take 0.3 s, and one in fifty 10 s. It notes when it is busy."""

import asyncio
import random
import threading
import time
from typing import Any

from aiohttp import web

from tests.support.endpoint import PROBE, Call, completion, doctor, doctor_except_on, writer

CONCURRENCY = 64


class SlowEndpoint:
    """Its `b` differs from its `a` on the topics that are `planted`."""

    def __init__(self, planted: list[str]) -> None:
        self._models = {"writer": writer, "a": doctor, "b": doctor_except_on(planted)}
        self.spans: list[tuple[float, float]] = []
        """When each request came, and when it was answered."""
        loop = asyncio.new_event_loop()
        self.url = loop.run_until_complete(self._listen())
        threading.Thread(target=loop.run_forever, daemon=True).start()

    def spec(self, name: str) -> str:
        return f"openai:{name},base_url={self.url},concurrency={CONCURRENCY}"

    async def _listen(self) -> str:
        app = web.Application()
        app.router.add_get("/v1/models", self._list)
        app.router.add_post("/v1/chat/completions", self._complete)
        await (runner := web.AppRunner(app, access_log=None)).setup()
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
        return f"http://127.0.0.1:{runner.addresses[0][1]}/v1"

    async def _list(self, _: web.Request) -> web.Response:
        return web.json_response({"data": [{"id": name} for name in self._models]})

    async def _complete(self, request: web.Request) -> web.Response:
        came, call = time.perf_counter(), Call(await request.json(), {})
        await asyncio.sleep(10 if random.random() < 0.02 else 0.3)
        if call.prompt != PROBE:  # It counts towards the start.
            self.spans.append((came, time.perf_counter()))
        body: Any = completion(self._models[call.model](call)).body
        body["choices"][0]["index"], body["usage"]["total_tokens"] = 0, 12
        return web.json_response(body | {"id": "0", "created": 0, "object": "chat.completion"})
