"""What the evaluation runner itself costs: time for each case, the gain from concurrency, and memory.

python benchmarks/runner_speed.py DATA/ml-1m
"""

import argparse
import json
import os
import re
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

DELAY = 0.2
BATCHABLE = ("random", "popular", "itemknn", "ease", "bm25", "dense", "sasrec")


class SlowModel(BaseHTTPRequestHandler):
    """Answers after a fixed wait, with the options in the order shown. Only its timing is measured."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        time.sleep(DELAY)
        labels = [int(label) for label in re.findall(r"^\[(\d+)\]", asked["messages"][1]["content"], re.MULTILINE)]
        reply = {"ranking": labels, "reasons": []} if labels else {"knowledge": "", "tool": "none", "keywords": ""}
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": json.dumps(reply)}}
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        body = json.dumps({"id": "1", "model": asked["model"], "choices": [choice], "usage": usage}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def serve(ports: Any) -> None:
    ThreadingHTTPServer.request_queue_size = 128
    with ThreadingHTTPServer(("127.0.0.1", 0), SlowModel) as server:
        ports.put(server.server_port)
        server.serve_forever()


def idle(ask: dict[str, Any], context: object) -> dict[str, Any]:
    return {"items": [str(item) for item in range(1, 11)]}


def timed(data: str, method: str, model: str = "none", benchmark: str = "next-item", **plan: Any) -> float:
    """Seconds for the whole graph: making the cases, answering, scoring and writing every report."""
    from recgraph.eval import evaluation
    from recgraph.graphs import Context, register_method

    register_method("idle", idle)
    with TemporaryDirectory() as out:
        started = time.perf_counter()
        given = {"benchmark": benchmark, "methods": [method], "out": out, **plan}
        result = evaluation.invoke(given, context=Context(data=data, model=model))
        assert not result["summary"]["results"][method]["failures"], result["notes"]
        return time.perf_counter() - started


def write_cases(path: Path, count: int) -> str:
    with path.open("w") as file:
        for number in range(count):
            candidates = [str(1 + (number + 7 * step) % 90) for step in range(10)]
            case = {"request": f"a film for evening {number}", "candidates": candidates, "target": candidates[0]}
            file.write(json.dumps(case) + "\n")
    return str(path)


def peak_megabytes(data: str, cases: str) -> float:
    timed(data, "idle", benchmark="requests", cases=cases)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main(data: str, scratch: Path) -> None:
    spawn = get_context("spawn")
    for count in (6_000, 60_000):
        with ProcessPoolExecutor(1, spawn) as process:
            peak = process.submit(peak_megabytes, data, write_cases(scratch / "many.jsonl", count)).result()
        print(f"{count:,} cases: {peak:.0f} MB at the peak")

    ports = spawn.Queue()
    spawn.Process(target=serve, args=(ports,), daemon=True).start()
    os.environ["RECGRAPH_BASE_URL"] = f"http://127.0.0.1:{ports.get()}/v1"
    two_calls = {"benchmark": "requests", "cases": write_cases(scratch / "few.jsonl", 960)}
    for name, plan in (("a request, two calls", two_calls), ("no request, one call", {"negatives": 9})):
        timed(data, "iagent", "compatible:slow", limit=1, **plan)
        one = timed(data, "iagent", "compatible:slow", limit=96, concurrency=1, **plan) / 96
        many = timed(data, "iagent", "compatible:slow", limit=960, concurrency=32, **plan) / 960
        print(f"iagent, {name}: {1000 * one:.0f} ms a case, {1000 * many:.1f} at 32 a time: {one / many:.1f} times")

    for name in ("idle", *BATCHABLE):
        timed(data, name, limit=1)
        seconds = timed(data, name)
        print(f"{name}: {seconds:.1f} s for all users of next-item, reports included")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", help="MovieLens 1M's folder")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        main(arguments.data, Path(folder))
