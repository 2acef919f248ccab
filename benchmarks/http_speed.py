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
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count, cycle, islice, product
from typing import Any
from urllib.parse import urlsplit

import psutil
from speed import SETTINGS, TOPICS

from recgraph.graphs import Context, shield

CLIENTS = 32
Asks = list[dict[str, Any]]


def described() -> Iterator[str]:
    for number, (topic, setting) in zip(count(), cycle(product(TOPICS, SETTINGS))):
        yield f"{topic}, set {setting}, by a road{number}"


def plain() -> Iterator[str]:
    """They need no encoder, and so are the quickest: the server's own cost shows most."""
    return (f"a comedy from {year}, no romance" for year in cycle(range(1970, 2000)))


def in_process(context: Context, threads: int, asks: Asks) -> list[list[str]]:
    with ThreadPoolExecutor(threads) as pool:
        return [_ids(answer) for answer in pool.map(partial(shield.invoke, context=context), asks)]


def over_http(url: str, statuses: Counter[int], asks: Asks) -> list[list[str]]:
    """Bare sockets, since a full client would cost the machine more than the server does."""
    address, waiting, answers = urlsplit(url), enumerate(asks), {}

    async def client() -> None:
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        for place, ask in waiting:
            body = json.dumps(ask)
            head = f"Host: {address.netloc}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
            writer.write(f"POST /recommend HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
            reply = (await reader.readuntil(b"\r\n\r\n")).lower()
            answer = json.loads(await reader.readexactly(int(reply.partition(b"content-length:")[2].split()[0])))
            statuses[int(reply.split()[1])] += 1
            answers[place] = _ids(answer)
        writer.close()

    async def clients() -> None:
        await asyncio.gather(*(client() for _ in range(CLIENTS)))

    asyncio.run(clients())
    return [answers[place] for place in range(len(asks))]


def compare(data: str, user: str, requests: int, rounds: int, url: str, server: psutil.Process) -> None:
    context, statuses, here = Context(data=data, model="none"), Counter[int](), psutil.Process()
    ways: dict[str, tuple[Callable[[Asks], list[list[str]]], psutil.Process]] = {
        "1 thread": (partial(in_process, context, 1), here),
        "2 threads": (partial(in_process, context, 2), here),
        "HTTP": (partial(over_http, url, statuses), server),
    }
    for name, texts in {"requests with a description": described(), "requests that need no encoder": plain()}.items():
        asks = ({"request": text, "user": user} for text in texts)
        warming = list(islice(asks, 64))
        first, *others = (run(warming) for run, _ in ways.values())
        assert all(own == first for own in others), "the server's answers differ"
        gc.freeze()  # as the server does
        wall, cpu = defaultdict[str, float](float), defaultdict[str, float](float)
        for _, (way, (run, process)) in product(range(rounds), ways.items()):
            batch, start, used = list(islice(asks, requests)), time.perf_counter(), sum(process.cpu_times()[:2])
            run(batch)
            wall[way] += time.perf_counter() - start
            cpu[way] += sum(process.cpu_times()[:2]) - used
        print(f"{name}, {requests * rounds:,} each way:")
        for way in ways:
            print(f"  {way:<10}{requests * rounds / wall[way]:7.1f} a second,", end="")
            print(f"{1000 * cpu[way] / requests / rounds:6.1f} ms of CPU each")
        served, spent = wall.pop("HTTP"), cpu.pop("HTTP")
        print(f"  HTTP has {min(wall.values()) / served:.0%} of the best throughput in process", end="")
        print(f" ({min(cpu.values()) / spent:.0%} by CPU time)")
    print(f"errors: {statuses.total() - statuses[200]} of {statuses.total():,}")


def _ids(answer: Any) -> list[str]:
    return [item["id"] for item in answer.get("items", [])]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--user", default="42")
    parser.add_argument("--requests", type=int, default=256, help="in each round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--concurrency", help="the server's, if not its default")
    options = parser.parse_args()
    gc.set_threshold(200_000)  # as the command line does
    command = [sys.executable, "-m", "recgraph.cli", "serve", "--port", "0", "--model", "none", "--data", options.data]
    command += ["--concurrency", threads] if (threads := vars(options).pop("concurrency")) else []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            compare(**vars(options), url=process.stdout.readline().split()[-1], server=psutil.Process(process.pid))
        finally:
            process.terminate()
