"""A loopback proxy that adds token counts to the replies of a chat-completions server which sends none.

    python benchmarks/metering_proxy.py PORT http://127.0.0.1:8000/v1

Point `RECGRAPH_BASE_URL` at http://127.0.0.1:PORT/v1. Tokens are those of the default local model's tokenizer. The
input is each message's text and tool calls, and the JSON of the request's tools and reply schema. The output is the
reply's text and tool calls. A chat template's own tokens and a model's hidden reasoning are not counted.
"""

import argparse
import json
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import httpx2
from tokenizers import Tokenizer

TOKENIZER = "HuggingFaceTB/SmolLM2-360M-Instruct"
Json = dict[str, Any]


def list_texts(message: Json) -> list[str]:
    """Return a message's text, and the name and the arguments of each of its tool calls."""
    texts = [message.get("content") or ""]
    for call in message.get("tool_calls") or ():
        texts += [call["function"]["name"], call["function"]["arguments"]]
    return texts


def count_usage(tokenizer: Tokenizer, request: Json, completion: Json) -> Json:
    """Return the `usage` of one call."""

    def count(texts: list[str]) -> int:
        return sum(len(tokenizer.encode(text, add_special_tokens=False)) for text in texts)

    inputs = [text for message in request["messages"] for text in list_texts(message)]
    inputs += [json.dumps(request[key]) for key in ("tools", "response_format") if key in request]
    input_count = count(inputs)
    output_count = count(list_texts(completion["choices"][0]["message"]))
    return {"prompt_tokens": input_count, "completion_tokens": output_count, "total_tokens": input_count + output_count}


class _Handler(BaseHTTPRequestHandler):
    def __init__(self, upstream: httpx2.Client, tokenizer: Tokenizer, *args: Any) -> None:
        self._upstream = upstream
        self._tokenizer = tokenizer
        super().__init__(*args)

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        response = self._upstream.post("chat/completions", json=request)
        body = response.content
        if response.is_success:
            completion = response.json()
            body = json.dumps(completion | {"usage": count_usage(self._tokenizer, request, completion)}).encode()
        self.send_response(response.status_code)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Keep requests off the terminal."""


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024  # an evaluation may send all its cases at once


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("port", type=int)
    parser.add_argument("upstream")
    args = parser.parse_args()
    unlimited = httpx2.Limits(max_connections=None)
    with httpx2.Client(base_url=args.upstream, timeout=None, limits=unlimited, trust_env=False) as upstream:
        handler = partial(_Handler, upstream, Tokenizer.from_pretrained(TOKENIZER))
        _Server(("127.0.0.1", args.port), handler).serve_forever()


if __name__ == "__main__":
    main()
