"""Whether a shop improves from its own traffic: serve, log, send clicks, train, and serve again, all over HTTP.

python benchmarks/learning_loop.py [--requests 600] [--seed 0]

The shop sells the demo's films, and starts with no interactions. Its shoppers are simulated. Each film has a hidden
appeal for each kind of request: half of it is the film's own, and half is for that request alone. Nothing in the
catalogue tells of it. A shopper looks at place r with probability 1 / log2(r + 1), and then clicks with a probability
that grows with the appeal. So the figures show that the loop works, and not what real shoppers would gain.
"""

import argparse
import json
import os
import secrets
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from itertools import product
from tempfile import TemporaryDirectory

import httpx2
import numpy as np
import polars as pl
from scipy.special import expit

from recgraph.graphs import import_data

SHOP = "shop"
GENRES = ("a comedy", "a thriller", "a drama", "an adventure", "a romance", "a crime film")
OCCASIONS = ("for a first date", "for a rainy sunday", "to watch with my parents", "for a long flight")
NEEDS = list(product(GENRES, OCCASIONS))
TRAFFIC_WORDINGS = ("{} {}", "I want {} {}", "show me {} {}")
TEST_WORDINGS = ("looking for {} {}", "can you suggest {} {}?")
"""No logged request has these wordings."""
PAGE_SIZE = 10
LOOK_RATES = 1 / np.log2(np.arange(PAGE_SIZE) + 2)


class Shoppers:
    """The hidden tastes of the shop's visitors."""

    def __init__(self, item_ids: list[str], rng: np.random.Generator) -> None:
        self._rows = {item: row for row, item in enumerate(item_ids)}
        appeal = rng.normal(size=len(item_ids)) + rng.normal(size=(len(NEEDS), len(item_ids)))
        self._click_rates = expit(1.5 * appeal - 3)

    def compute_click_rates(self, need: int, shown: list[str]) -> np.ndarray:
        """Return the probability of a click on each item of a list."""
        return self._click_rates[need, [self._rows[item] for item in shown]] * LOOK_RATES[: len(shown)]


@contextmanager
def run_server() -> Iterator[httpx2.Client]:
    """Yield a client of `recgraph serve --log-requests` that holds the token."""
    command = [sys.executable, "-m", "recgraph.cli", "serve", "--port", "0", "--data", SHOP, "--log-requests"]
    with subprocess.Popen([*command, "--model", "none"], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            url = server.stdout.readline().split()[-1]
            headers = {"Authorization": f"Bearer {os.environ['RECGRAPH_TOKEN']}"}
            with httpx2.Client(base_url=url, headers=headers, timeout=120, trust_env=False) as client:
                yield client
        finally:
            server.terminate()


def send_traffic(client: httpx2.Client, shoppers: Shoppers, count: int, rng: np.random.Generator) -> int:
    """Let each of `count` shoppers get a user key, search once and click. Return the number of clicks."""
    click_count = 0
    for number in range(count):
        key = client.post("/keys", json={"user": f"shopper-{number}"}).raise_for_status().json()["key"]
        browser = {"Authorization": f"Bearer {key}"}
        need = int(rng.integers(len(NEEDS)))
        request = rng.choice(TRAFFIC_WORDINGS).format(*NEEDS[need])
        answer = client.post("/recommend", json={"request": request}, headers=browser).raise_for_status().json()
        shown = [item["id"] for item in answer["items"]]
        is_clicked = rng.random(len(shown)) < shoppers.compute_click_rates(need, shown)
        events = [
            {"item": item, "event": "click" if clicked else "impression", "request_id": answer["request_id"]}
            for item, clicked in zip(shown, is_clicked, strict=True)
        ]
        client.post("/events", json={"events": events}, headers=browser).raise_for_status()
        click_count += int(is_clicked.sum())
    return click_count


def measure_clicks(client: httpx2.Client, shoppers: Shoppers) -> float:
    """Return the clicks that a new shopper is expected to make on one list."""
    expected = []
    for (need, words), wording in product(enumerate(NEEDS), TEST_WORDINGS):
        answer = client.post("/recommend", json={"request": wording.format(*words)}).raise_for_status().json()
        expected.append(shoppers.compute_click_rates(need, [item["id"] for item in answer["items"]]).sum())
    return float(np.mean(expected))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--requests", type=int, default=600)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    films = pl.read_csv((files("recgraph.recsys.data.datasets") / "demo.csv").read_bytes()).drop("fame")
    shoppers = Shoppers(films["item_id"].to_list(), rng)
    with TemporaryDirectory() as home:
        os.environ.update(RECGRAPH_HOME=home, RECGRAPH_TOKEN=secrets.token_hex(24))
        import_data(SHOP, films)
        with run_server() as client:
            print(f"Expected clicks on a list, as imported: {measure_clicks(client, shoppers):.3f}")
            clicks = send_traffic(client, shoppers, args.requests, rng)
            print(f"After {args.requests:,} requests and {clicks:,} clicks: {measure_clicks(client, shoppers):.3f}")
            train = [sys.executable, "-m", "recgraph.cli", "train", "shield", "--data", SHOP, "--json"]
            report = json.loads(subprocess.run(train, stdout=subprocess.PIPE, check=True).stdout)
            print(f"After `train shield` on {report['cases']:,} cases: {measure_clicks(client, shoppers):.3f}")
    ndcg = report["metrics"]["ndcg@10"]
    print(f"Its cross-validated NDCG@10: {ndcg['shipped']['mean']:.3f} shipped, {ndcg['fitted']['mean']:.3f} fitted")


if __name__ == "__main__":
    main()
