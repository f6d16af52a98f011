"""A scripted OpenAI-compatible server on loopback. It tests logic, and says nothing of quality or speed."""

import json
import re
import socket
import threading
import time
import zlib
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Raw:
    """A response as it goes on the wire. Without a status, the connection is dropped."""

    status: int | None
    body: object = ""
    headers: dict = field(default_factory=dict)
    blanks: int = 0  # Lines that come before the body, ten a second.


def completion(text, finish="stop", usage=None, logprobs=None, **message):
    choice = {"index": 0, "message": {"role": "assistant", "content": text, **message}, "finish_reason": finish}
    choice["logprobs"] = logprobs and {"content": logprobs}
    return Raw(200, {"id": "1", "model": "scripted", "choices": [choice], "usage": usage or {}})


def failure(status, message, **headers):
    return Raw(status, {"error": {"message": message}}, headers)


def prompt_of(body):
    return body["messages"][-1]["content"]


def fill(body, **fields):
    """A reply in the form that the prompt asks for: `fields` where given, else the first label, or unique text."""
    prompt = prompt_of(body)
    if bare := re.search(r"(?:Reply with (?:one word|exactly one of):|\?\sAnswer) (.+?)(?:,| or | \| ).*$", prompt):
        return next(iter(fields.values()), bare[1])
    mark = zlib.crc32(prompt.encode())

    def content(match):
        tag, inside = match.groups()
        default = f"{tag} {mark}" if inside == "..." else re.split(r",| or | \| ", inside)[0]
        return f"<{tag}>{fields.get(tag.replace('-', '_'), default)}</{tag}>"

    form = re.sub(r"\(repeat.*\n", "", prompt.rpartition("Reply in this form:\n")[2])
    return re.sub(r"<([\w-]+)>([^<\n]+)</\1>", content, form)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class ScriptedServer(ThreadingHTTPServer):
    """Set `script` to a function from a request's body to its reply: text, or a `Raw` response."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.options = {"base_url": self.url, "model": "scripted"}
        self.flags = ["--base-url", self.url, "--model", "scripted"]
        self.script, self.models = fill, ["scripted"]
        self.requests, self.keys, self.listings, self.owner = [], [], 0, "tests"
        self.described, self.props = {}, {}  # More of each model in the list, and llama.cpp's page about itself.
        self.peer = threading.local()  # Its `port` is that of the client whose request is being answered.

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def say(self, *replies):
        """Give these replies in turn, and the last one from then on."""
        left = list(replies)
        self.script = lambda body: left.pop(0) if len(left) > 1 else left[0]

    def handle_error(self, request, client_address):
        pass  # A client that timed out has hung up.

    @property
    def prompts(self):
        return [prompt_of(body) for body in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.listings += self.path == "/v1/models"
        described = {"owned_by": self.server.owner, **self.server.described}
        listed = Raw(200, {"data": [{"id": name, **described} for name in self.server.models]})
        routes = {"/v1/models": listed, "/props": Raw(200, self.server.props)}
        self._send(routes.get(self.path, Raw(404, {"detail": "Not Found"})))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/v1/chat/completions":
            return self._send(Raw(404, {"detail": "Not Found"}))
        self.server.requests.append(body)
        self.server.keys.append(self.headers.get("Authorization"))
        self.server.peer.port = self.client_address[1]
        reply = self.server.script(body)
        if not isinstance(reply, Raw):
            tokens = sum(len(message["content"]) for message in body["messages"]) // 3
            reply = completion(reply, usage={"prompt_tokens": tokens, "completion_tokens": 5})
        return self._send(reply)

    def _send(self, reply):
        if reply.status is None:
            return
        payload = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(payload) + reply.blanks, **reply.headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        for _ in range(reply.blanks):
            self.wfile.write(b"\n")
            time.sleep(0.1)
        self.wfile.write(payload)

    def log_message(self, *_):
        pass
