"""shield's throughput over HTTP with 32 clients, beside that of the same requests in one process, in the same run.

python benchmarks/http_speed.py FOLDER [--user 42] [--requests 256] [--rounds 3] [--concurrency N]

The server is `recgraph serve` as it comes, with no model. In process, the requests are run on one thread and on two,
and the faster counts. The three take turns, and no run meets a description twice, so that no cached vector flatters
it. The clients share the machine with the server.
"""

import argparse
import asyncio
import gc
import json
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, islice, product
from typing import Any
from urllib.parse import urlsplit

import psutil
from speed import SETTINGS, TOPICS

from recgraph.graphs import Context, shield
from recgraph.graphs.state import Request

CLIENTS = 32
WARM_UP_REQUESTS = 64
RunBatch = Callable[[list[Request]], list[list[str]]]
"""Answers some requests, and returns each answer's item ids."""


def generate_descriptions() -> Iterator[str]:
    """Yield endless requests that need the encoder, no two alike."""
    for number, (topic, setting) in enumerate(cycle(product(TOPICS, SETTINGS))):
        yield f"{topic}, set {setting}, by a road{number}"


def generate_constraints() -> Iterator[str]:
    """Yield endless requests that need no encoder. They are quick, so the server's cost shows most."""
    for year in cycle(range(1970, 2000)):
        yield f"a comedy from {year}, no romance"


def run_in_process(context: Context, threads: int, requests: list[Request]) -> list[list[str]]:
    """Answer the requests on a pool of threads, and return each answer's item ids."""
    with ThreadPoolExecutor(threads) as pool:
        answers = pool.map(partial(shield.invoke, context=context), requests)
        return [_get_item_ids(answer) for answer in answers]


async def send_json(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, route: str, host: str, body: str
) -> tuple[int, Any]:
    """Make one call on an open connection, given its method and path, and return the status and the answer."""
    headers = f"Host: {host}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    writer.write(f"{route} HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode())
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    content_length = int(head.partition(b"content-length:")[2].split()[0])
    return int(head.split()[1]), json.loads(await reader.readexactly(content_length))


def run_over_http(url: str, statuses: Counter[int], requests: list[Request]) -> list[list[str]]:
    """Post the requests, count the replies' codes in `statuses`, and return each answer's item ids.

    The clients are bare sockets, since a full client would cost the machine more than the server does.
    """
    address = urlsplit(url)
    pending = enumerate(requests)  # all clients draw from this one iterator
    ids_by_index = {}

    async def run_client() -> None:
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        for index, request in pending:
            status, answer = await send_json(reader, writer, "POST /recommend", address.netloc, json.dumps(request))
            statuses[status] += 1
            ids_by_index[index] = _get_item_ids(answer)
        writer.close()

    async def run_clients() -> None:
        await asyncio.gather(*(run_client() for _ in range(CLIENTS)))

    asyncio.run(run_clients())
    return [ids_by_index[index] for index in range(len(requests))]


def _get_item_ids(answer: Any) -> list[str]:
    return [item["id"] for item in answer.get("items", [])]


def _read_cpu_seconds(process: psutil.Process) -> float:
    times = process.cpu_times()
    return times.user + times.system


def compare(data: str, user: str, batch_size: int, rounds: int, url: str, server: psutil.Process) -> None:
    """Print the throughput and CPU time in this process, and those of the server at `url`."""
    context = Context(data=data, model="none")
    statuses = Counter[int]()
    runners: dict[str, tuple[RunBatch, psutil.Process]] = {
        "1 thread": (partial(run_in_process, context, 1), psutil.Process()),
        "2 threads": (partial(run_in_process, context, 2), psutil.Process()),
        "HTTP": (partial(run_over_http, url, statuses), server),
    }
    workloads = {
        "requests with a description": generate_descriptions(),
        "requests that need no encoder": generate_constraints(),
    }
    for workload, texts in workloads.items():
        requests = (Request(request=text, user=user) for text in texts)
        warm_up = list(islice(requests, WARM_UP_REQUESTS))
        expected, *others = (run(warm_up) for run, _ in runners.values())
        assert all(answers == expected for answers in others), "the server's answers differ"
        gc.freeze()  # as the server does

        wall_seconds = dict.fromkeys(runners, 0.0)
        cpu_seconds = dict.fromkeys(runners, 0.0)
        for _ in range(rounds):
            for name, (run, process) in runners.items():
                batch = list(islice(requests, batch_size))
                wall_start = time.perf_counter()
                cpu_start = _read_cpu_seconds(process)
                run(batch)
                wall_seconds[name] += time.perf_counter() - wall_start
                cpu_seconds[name] += _read_cpu_seconds(process) - cpu_start

        total = batch_size * rounds
        print(f"{workload}, {total:,} each way:")
        for name in runners:
            rate = total / wall_seconds[name]
            cpu_ms = 1000 * cpu_seconds[name] / total
            print(f"  {name:<10}{rate:7.1f} a second,{cpu_ms:6.1f} ms of CPU each")
        http_wall_seconds = wall_seconds.pop("HTTP")
        http_cpu_seconds = cpu_seconds.pop("HTTP")
        wall_share = min(wall_seconds.values()) / http_wall_seconds
        cpu_share = min(cpu_seconds.values()) / http_cpu_seconds
        print(f"  HTTP has {wall_share:.0%} of the best throughput in process ({cpu_share:.0%} by CPU time)")
    print(f"errors: {statuses.total() - statuses[200]} of {statuses.total():,}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--user", default="42")
    parser.add_argument("--requests", type=int, default=256, help="in each round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--concurrency", help="the server's, if not its default")
    args = parser.parse_args()
    gc.set_threshold(200_000)  # as the command line does
    command = [sys.executable, "-m", "recgraph.cli", "serve", "--port", "0"]
    command += ["--model", "none", "--data", args.data]
    if args.concurrency:
        command += ["--concurrency", args.concurrency]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            url = server.stdout.readline().split()[-1]
            compare(args.data, args.user, args.requests, args.rounds, url, psutil.Process(server.pid))
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
