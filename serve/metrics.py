"""Prometheus metrics. Every label's values are the server's own, so no caller can add a series or appear in one."""

from collections.abc import Mapping
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from .workers import WorkerPool

_LATENCY_BUCKETS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120)
_MAX_NOTE_CODES = 200
"""A method of one's own may make up any number of codes. Those beyond this many count as "other"."""
_TOKEN_KINDS = ("input", "output")


class Metrics:
    """One server's counters, since it started.

    Args:
        pools: The server's worker pools, by the name that labels them.
    """

    def __init__(self, pools: Mapping[str, WorkerPool]) -> None:
        self._registry = CollectorRegistry()
        self._pools = pools
        self._note_codes: set[str] = set()
        ProcessCollector(registry=self._registry)
        self._requests = self._add(Counter, "http_requests", "HTTP requests", "route", "status")
        self._durations = self._add(
            Histogram, "http_request_duration_seconds", "From arrival to last byte", "route", buckets=_LATENCY_BUCKETS
        )
        self._running = self._add(Gauge, "jobs_running", "Jobs that have a thread", "pool")
        self._waiting = self._add(Gauge, "jobs_waiting", "Jobs in the queue", "pool")
        self._answers = self._add(Counter, "answers", "Lists and chat turns that were answered", "data", "method")
        self._empty_answers = self._add(Counter, "empty_answers", "Answers with no item", "data", "method")
        self._notes = self._add(Counter, "notes", "Answers that have a note of this code", "data", "code")
        self._model_calls = self._add(Counter, "model_calls", "Calls of language models", "model")
        self._model_tokens = self._add(Counter, "model_tokens", "Tokens of language models", "model", "kind")
        self._model_cost = self._add(Counter, "model_cost_usd", "The cost of language models", "model")
        self._writes = self._add(Counter, "writes", "Items, events and users that were sent", "data", "kind", "result")

    def count_request(self, route: str, status: int, seconds: float) -> None:
        """Record an HTTP request. `route` is a method with a path's template, such as "GET /items/{item}"."""
        self._requests.labels(route, status).inc()
        self._durations.labels(route).observe(seconds)

    def count_answer(self, answer: Mapping[str, Any], data: str, method: str, model: str = "none") -> None:
        """Record a graph's output, under the public names of what gave it."""
        self._answers.labels(data, method).inc()
        self._empty_answers.labels(data, method).inc(0 if answer.get("items") else 1)
        for code in {note["code"] for note in answer.get("notes") or ()}:
            if len(self._note_codes) < _MAX_NOTE_CODES:
                self._note_codes.add(code)
            self._notes.labels(data, code if code in self._note_codes else "other").inc()
        usage = answer.get("usage") or {}
        if usage.get("calls"):
            self._model_calls.labels(model).inc(usage["calls"])
            self._model_cost.labels(model).inc(usage.get("cost_usd") or 0)
            for kind in _TOKEN_KINDS:
                self._model_tokens.labels(model, kind).inc(usage.get(f"{kind}_tokens") or 0)

    def count_writes(self, data: str, kind: str, report: Mapping[str, Any]) -> None:
        """Record the counts in a write's report, such as `{"added": 2, "repeated": 1, "notes": []}`."""
        for result, count in report.items():
            if isinstance(count, int):
                self._writes.labels(data, kind, result).inc(count)

    def render(self) -> bytes:
        """Return all metrics in Prometheus's text format. Call it from the event loop's thread."""
        for name, pool in self._pools.items():
            self._running.labels(name).set(pool.running)
            self._waiting.labels(name).set(pool.waiting)
        return generate_latest(self._registry)

    def _add(self, metric_type: Any, name: str, description: str, *labels: str, **options: Any) -> Any:
        return metric_type(name, description, labels, namespace="recgraph", registry=self._registry, **options)
