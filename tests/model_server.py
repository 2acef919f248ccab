"""A scripted OpenAI-compatible server on loopback, and its fixture `model_server`.

    model_server.play(failure(503, "busy"), answer('{"ranking": [2, 1]}'))

Responses are played in order, and the last one repeats. A function of the request's JSON may stand for a response.
"""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import pytest

USAGE = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}


@dataclass(frozen=True)
class Response:
    body: dict[str, Any] | str = ""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    trickle: bool = False
    """Send blank lines without end, as DeepSeek does to a queued request."""
    hang_up: bool = False


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict[str, str]
    body: dict[str, Any]


Step = Response | Callable[[dict[str, Any]], Response]


def answer(
    content: str | None = None,
    *,
    calls: list[tuple[str, Any]] | None = None,
    finish: str = "stop",
    usage: dict[str, Any] | None = USAGE,
    **message: Any,
) -> Response:
    """A completion. `calls` holds tool names with their arguments, as data or as raw text."""
    if calls:
        message["tool_calls"] = [
            {
                "id": f"call_{number}",
                "type": "function",
                "function": {"name": name, "arguments": args if isinstance(args, str) else json.dumps(args)},
            }
            for number, (name, args) in enumerate(calls)
        ]
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": content, **message}}
    return Response({"id": "reply", "object": "chat.completion", "created": 0, "choices": [choice], "usage": usage})


def failure(status: int, message: str, *, headers: dict[str, str] | None = None, **fields: str) -> Response:
    return Response({"error": {"message": message, **fields}}, status, headers or {})


class ModelServer(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests: list[Request] = []
        self.closing = threading.Event()
        self._script: list[Step] = [failure(400, "the test has scripted no response")]
        self._lock = threading.Lock()

    @property
    def environment(self) -> dict[str, str]:
        """The variables that point `openai:`, `deepseek:` and `compatible:` models at this server."""
        return {
            "RECGRAPH_BASE_URL": self.url,
            "OPENAI_BASE_URL": self.url,
            "OPENAI_API_KEY": "dummy-openai-key",
            "DEEPSEEK_API_BASE": self.url,
            "DEEPSEEK_API_KEY": "dummy-deepseek-key",
        }

    def play(self, *script: Step) -> None:
        self._script = list(script)

    def respond(self, request: Request) -> Response:
        with self._lock:
            self.requests.append(request)
            step = self._script.pop(0) if len(self._script) > 1 else self._script[0]
        return step if isinstance(step, Response) else step(request.body)


class _Handler(BaseHTTPRequestHandler):
    server: ModelServer

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.respond(Request(self.path, headers, body))
        if response.hang_up:
            return
        content = response.body
        if isinstance(content, dict):
            content = json.dumps({"model": body.get("model")} | content if "id" in content else content)
        self.send_response(response.status)
        for name, value in ({"Content-Type": "application/json"} | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            while response.trickle and not self.server.closing.wait(0.05):
                self.wfile.write(b"\n")
            self.wfile.write(content.encode())

    do_GET = do_POST

    def log_message(self, format: str, *args: Any) -> None:
        """Keep requests off standard error, which tests read."""


@pytest.fixture
def model_server(monkeypatch: pytest.MonkeyPatch) -> Iterator[ModelServer]:
    """A running server. The environment points every hosted form at it, for this process and its children."""
    with ModelServer() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        monkeypatch.delenv("RECGRAPH_API_KEY", raising=False)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()
