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
from multiprocessing.queues import Queue
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

DELAY_SECONDS = 0.2
SERIAL_CASES = 96
CONCURRENT_CASES = 960
CONCURRENCY = 32
BATCHABLE_METHODS = ("random", "popular", "itemknn", "ease", "bm25", "dense", "sasrec")


class SlowModel(BaseHTTPRequestHandler):
    """An OpenAI-compatible stub, which waits a fixed time and then ranks the options as shown."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        time.sleep(DELAY_SECONDS)
        labels = re.findall(r"^\[(\d+)\]", request["messages"][1]["content"], re.MULTILINE)
        reply: dict[str, Any]
        if labels:
            reply = {"ranking": [int(label) for label in labels], "reasons": []}
        else:
            reply = {"knowledge": "", "tool": "none", "keywords": ""}
        message = {"role": "assistant", "content": json.dumps(reply)}
        completion = {
            "id": "1",
            "model": request["model"],
            "choices": [{"index": 0, "finish_reason": "stop", "message": message}],
            "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
        }
        body = json.dumps(completion).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing."""


def serve_slow_model(ports: "Queue[int]") -> None:
    """Serve for ever on a free loopback port, whose number is put on the queue."""
    ThreadingHTTPServer.request_queue_size = 128
    with ThreadingHTTPServer(("127.0.0.1", 0), SlowModel) as server:
        ports.put(server.server_port)
        server.serve_forever()


def recommend_fixed_items(inputs: dict[str, Any], context: object) -> dict[str, Any]:
    """Answer with no work, so that all the cost is the runner's. This is the method "idle"."""
    return {"items": [str(item) for item in range(1, 11)]}


def time_evaluation(data: str, method: str, model: str = "none", benchmark: str = "next-item", **config: Any) -> float:
    """Return the seconds for the whole graph: making the cases, answering, scoring and every report."""
    from recgraph.eval import evaluation
    from recgraph.graphs import Context, register_method

    register_method("idle", recommend_fixed_items)
    with TemporaryDirectory() as out:
        started = time.perf_counter()
        inputs = {"benchmark": benchmark, "methods": [method], "out": out, **config}
        result = evaluation.invoke(inputs, context=Context(data=data, model=model))
        assert not result["summary"]["results"][method]["failures"], result["notes"]
        return time.perf_counter() - started


def write_cases(path: Path, count: int) -> str:
    """Write distinct requests with ten candidates each, and return the file's path."""
    with path.open("w") as file:
        for number in range(count):
            candidates = [str(1 + (number + 7 * step) % 90) for step in range(10)]
            case = {"request": f"a film for evening {number}", "candidates": candidates, "target": candidates[0]}
            file.write(json.dumps(case) + "\n")
    return str(path)


def measure_peak_megabytes(data: str, cases: str) -> float:
    """Evaluate "idle" on a file of cases, and return this process's peak memory."""
    time_evaluation(data, "idle", benchmark="requests", cases=cases)
    units_per_megabyte = 2**20 if sys.platform == "darwin" else 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / units_per_megabyte


def report_memory(data: str, folder: Path) -> None:
    """Print the peak memory for a number of cases and for ten times as many, each in a new process."""
    for count in (6_000, 60_000):
        cases = write_cases(folder / "many.jsonl", count)
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            peak = process.submit(measure_peak_megabytes, data, cases).result()
        print(f"{count:,} cases: {peak:.0f} MB at the peak")


def report_concurrency(data: str, folder: Path) -> None:
    """Print what concurrency gains for a method that waits on a slow model."""
    spawn = get_context("spawn")
    ports = spawn.Queue()
    spawn.Process(target=serve_slow_model, args=(ports,), daemon=True).start()
    os.environ["RECGRAPH_BASE_URL"] = f"http://127.0.0.1:{ports.get()}/v1"

    def time_per_case(limit: int, **config: Any) -> float:
        return time_evaluation(data, "iagent", "compatible:slow", limit=limit, **config) / limit

    cases = write_cases(folder / "few.jsonl", CONCURRENT_CASES)
    configs: dict[str, dict[str, Any]] = {
        "a request, two calls": {"benchmark": "requests", "cases": cases},
        "no request, one call": {"negatives": 9},
    }
    for name, config in configs.items():
        time_per_case(1, **config)  # to warm up
        serial = time_per_case(SERIAL_CASES, concurrency=1, **config)
        concurrent = time_per_case(CONCURRENT_CASES, concurrency=CONCURRENCY, **config)
        print(
            f"iagent, {name}: {1000 * serial:.0f} ms a case, "
            f"{1000 * concurrent:.1f} at {CONCURRENCY} a time: {serial / concurrent:.1f} times"
        )


def report_baselines(data: str) -> None:
    """Print the time to evaluate "idle", and each method that can answer in batches, on all users."""
    for name in ("idle", *BATCHABLE_METHODS):
        time_evaluation(data, name, limit=1)  # to train and warm up
        seconds = time_evaluation(data, name)
        print(f"{name}: {seconds:.1f} s for all users of next-item, reports included")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", help="MovieLens 1M's folder")
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        report_memory(args.data, Path(folder))
        report_concurrency(args.data, Path(folder))
    report_baselines(args.data)


if __name__ == "__main__":
    main()
