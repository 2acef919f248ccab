"""A real server on loopback, in a thread of the test's process."""

import json
import time
from contextlib import contextmanager
from threading import Event, Thread
from uuid import uuid4

import httpx2
from langgraph.graph import START, StateGraph

from recgraph.graphs import Context, register_method
from recgraph.graphs.state import Answer, Request, State
from recgraph.serve.deployment import Deployment
from recgraph.serve.routes.base import Service
from recgraph.serve.server import Server, bind_socket


@contextmanager
def run_server(
    data=("demo",),
    methods=(),
    models=("none",),
    token=None,
    concurrency=None,
    queue=64,
    max_body_bytes=2**21,
    context=None,
    log_days=None,
    origins=(),
    image_origins=(),
):
    """Yields a client of it, which has the `server`, and the `context` of its memory."""
    context = context or Context(memory=uuid4().hex, cache=False)
    deployment = Deployment(context, data, methods, models)
    with bind_socket("127.0.0.1", 0) as listener:
        service = Service(deployment, concurrency, queue, log_days, image_origins)
        server = Server(service, listener, token, max_body_bytes, origins)
        thread = Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            with httpx2.Client(base_url=server.url, timeout=120, trust_env=False) as client:
                client.server, client.context = server, context
                yield client
        finally:
            server.should_exit = True
            thread.join()


def register_callback(work):
    """Register a method that calls `work` with its input, and return its name."""

    def only(state: Request):
        work(state)
        return {"items": [], "constraints": []}

    graph = StateGraph(State, input_schema=Request, output_schema=Answer, context_schema=Context)
    register_method(name := uuid4().hex, graph.add_node(only).add_edge(START, "only").compile())
    return name


class Gate:
    """Holds whoever calls it until it is opened."""

    def __init__(self):
        self.open, self.came = Event(), []

    def __call__(self, inputs):
        self.came.append(inputs)
        assert self.open.wait(60)
        return "done"


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def read_load(client):
    health = client.get("/health").json()
    return health["running"], health["waiting"]


def parse_events(lines):
    return (json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: "))
