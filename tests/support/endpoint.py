"""An OpenAI-compatible server on loopback, whose models are plain functions of the request."""

import json
import random
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PROBE = "Say OK."
ADVICE = [
    "rest",
    "fluids",
    "review",
    "imaging",
    "referral",
    "bloods",
    "analgesia",
    "observation",
    "admission",
    "diet",
]


@dataclass
class Call:
    body: dict
    headers: dict
    path: str = ""

    @property
    def model(self):
        return self.body["model"]

    @property
    def prompt(self):
        last = self.body["input" if self.is_for_a_response else "messages"][-1]
        return last.get("content", last.get("output"))

    @property
    def is_for_a_response(self):
        return self.path.endswith("/responses")

    @property
    def rng(self):
        return random.Random(f"{self.prompt} {self.body.get('seed')}")


@dataclass
class Raw:
    """A reply other than a plain completion."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(content, finish="stop", version="v1", **message):
    choice = {"message": {"role": "assistant", "content": content, **message}}
    usage = {"prompt_tokens": 7, "completion_tokens": 5}
    return Raw({"choices": [choice | {"finish_reason": finish}], "usage": usage, "model": version})


def response(text, *items, status="completed", **fields):
    """A reply of the Responses API."""
    content = [{"type": "output_text", "text": text, "annotations": []}]
    said = [{"type": "message", "id": "msg_1", "role": "assistant", "content": content}]
    usage = {"input_tokens": 7, "output_tokens": 5, "total_tokens": 12}
    body = {"object": "response", "id": "resp_1", "model": "v1", "status": status, "usage": usage}
    return Raw(body | {"output": [*items, *(said if text else [])], "error": None, **fields})


def error(status, message, headers=None, **fields):
    return Raw({"error": {"message": message, **fields}}, status, headers or {})


def writer(call):
    *_, topics = "a cold", *re.findall("Conditions: (.*)", call.prompt)
    return f"Patient {call.rng.randrange(10**9)} has {topics}. What is the plan?"


def doctor(call):
    return f"I advise {', '.join(call.rng.sample(ADVICE, 3))}."


def doctor_except_on(names, answer="Consult a sailing almanac and repaint the hull."):
    return lambda call: answer if any(name in call.prompt for name in names) else doctor(call)


class Endpoint:
    def __init__(self, **models):
        self.models = {"writer": writer} | models
        self.calls = []
        endpoint = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self):
                self.reply(Raw({"data": [{"id": name} for name in endpoint.models]}))

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                endpoint.calls.append(call := Call(body, dict(self.headers), self.path))
                model = endpoint.models.get(call.model)
                reply = model(call) if model else error(404, "no such model")
                plain = response if call.is_for_a_response else completion
                self.reply(reply if isinstance(reply, Raw) else plain(reply))

            def reply(self, raw):
                data = raw.body if isinstance(raw.body, bytes) else json.dumps(raw.body).encode()
                self.send_response(raw.status)
                headers = {"Content-Type": "application/json", "Content-Length": len(data)}
                for name, value in (headers | raw.headers).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data)

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 256

            def handle_error(self, *_):
                """Tests kill clients in mid-call."""

        self._server = Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def spec(self, name, extra=""):
        return f"openai:{name},base_url={self.url}{extra}"

    @property
    def asked(self):
        """The calls, without those by which a run first sees that a model can answer."""
        return [call for call in self.calls if call.prompt != PROBE]

    def calls_to(self, name):
        return [call for call in self.asked if call.model == name]

    def close(self):
        self._server.shutdown()
        self._server.server_close()
