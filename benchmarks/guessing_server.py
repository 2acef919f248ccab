"""A loopback chat-completions server that guesses: each reply has the form that was asked for, and random content."""

import json
import random
import re
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any

MAX_LIST_LENGTH = 3
MAX_WORDS = 3
MAX_DEPTH = 8
Json = dict[str, Any]


class Guesser:
    """Draws the reply to one request. The same request gets the same reply."""

    def __init__(self, request: Json) -> None:
        self._request = request
        self._rng = random.Random(json.dumps(request["messages"]))
        prompt = "\n".join(message.get("content") or "" for message in request["messages"][1:])
        self._words = prompt.split() or ["anything"]
        self._labels = sorted({int(label) for label in re.findall(r"^\[(\d+)\] ", prompt, re.MULTILINE)})

    def draw_message(self) -> Json:
        """Return a typed reply, a tool call or a text. Half of the requests that offer tools get no call."""
        tools = self._request.get("tools")
        if tools and self._rng.random() < 0.5:
            tool = self._rng.choice(tools)["function"]
            arguments = self._draw_value(tool["parameters"], tool["parameters"])
            function = {"name": tool["name"], "arguments": json.dumps(arguments)}
            return {"content": "", "tool_calls": [{"id": "guess", "type": "function", "function": function}]}
        if "response_format" in self._request:
            schema = self._request["response_format"]["json_schema"]["schema"]
            return {"content": json.dumps(self._draw_value(schema, schema))}
        return {"content": self._draw_text()}

    def _draw_value(self, node: Json, root: Json, name: str = "", depth: int = 0) -> Any:
        if "$ref" in node:
            return self._draw_value(root["$defs"][node["$ref"].rpartition("/")[2]], root, name, depth)
        if "const" in node:
            return node["const"]
        if "enum" in node:
            return self._rng.choice(node["enum"])
        if "anyOf" in node:
            return self._draw_value(self._rng.choice(node["anyOf"]), root, name, depth)
        match node.get("type"):
            case "object":
                fields = node.get("properties", {})
                return {key: self._draw_value(field, root, key, depth + 1) for key, field in fields.items()}
            case "array" if name == "ranking":
                return self._rng.sample(self._labels, len(self._labels))
            case "array":
                shortest = node.get("minItems", 0)
                longest = min(node.get("maxItems", MAX_LIST_LENGTH), MAX_LIST_LENGTH) if depth < MAX_DEPTH else 0
                length = self._rng.randint(shortest, max(shortest, longest))
                return [self._draw_value(node.get("items", {}), root, depth=depth + 1) for _ in range(length)]
            case "integer" | "number":
                least = int(node.get("minimum", 1))
                return self._rng.randint(least, int(node.get("maximum", least + (len(self._labels) or 10) - 1)))
            case "boolean":
                return self._rng.random() < 0.5
            case "null":
                return None
        return self._draw_text()

    def _draw_text(self) -> str:
        """Return a few consecutive words of the prompt, so that a guess can pass for a quotation."""
        start = self._rng.randrange(len(self._words))
        return " ".join(self._words[start : start + self._rng.randint(1, MAX_WORDS)])


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = {"role": "assistant", **Guesser(request).draw_message()}
        choice = {"index": 0, "finish_reason": "stop", "message": message}
        body = json.dumps({"id": "guess", "object": "chat.completion", "model": "guessing", "choices": [choice]})
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *args: Any) -> None:
        """Keep requests off the terminal."""


@contextmanager
def serve_guesses() -> Iterator[str]:
    """Run the server on a free port, and yield its address for `RECGRAPH_BASE_URL`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
