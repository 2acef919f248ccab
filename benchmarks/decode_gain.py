"""IGD's decoders in this checkout beside those of commit 2859588, in one run, on the same tuned model and users.

    git worktree add /tmp/earlier/recgraph 2859588
    python benchmarks/decode_gain.py DATA/amazon-d3/Movies_and_TV TUNED /tmp/earlier/recgraph

TUNED is the folder of a model that was tuned on the training rows. The users are test rows of the d3 benchmark. Each
checkout runs in a process of its own, with an empty home, and they take turns at each batch of users. `recall` is the
share of the model's true top 10, by the earlier `exact`, that a decoder finds.
"""

import argparse
import json
import random
import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean

from warm_speed import start_worker

from recgraph.eval.benchmarks import d3
from recgraph.eval.spec.config import EvalConfig
from recgraph.graphs import Context
from recgraph.graphs.runtime.resources import Resources

WORKER = """
import json, os, sys, tempfile, time
home = tempfile.TemporaryDirectory()
os.environ["RECGRAPH_HOME"] = home.name
from recgraph.graphs import Context
from recgraph.recsys.igd.settings import Decoding
from recgraph.{resources} import Resources
for line in sys.stdin:
    data, options, histories = json.loads(line)
    engine = Resources(Context(data=data)).engine
    settings = Decoding(**options)
    decoder = engine.{get_decoder}(settings)
    requests = [(engine.rows(history), engine.{allowed}([], history)) for history in histories]
    started = time.perf_counter()
    rankings = decoder.decode(requests, 10, settings)
    seconds = time.perf_counter() - started
    print(json.dumps([seconds, [[row for row, _ in ranking] for ranking in rankings]]), flush=True)
"""
NAMES = {
    "earlier": {"resources": "graphs.resources", "get_decoder": "generators.decoder", "allowed": "allowed"},
    "now": {
        "resources": "graphs.runtime.resources",
        "get_decoder": "igd_models.get_decoder",
        "allowed": "allowed_mask",
    },
}
"""What each checkout calls the parts that `WORKER` needs."""
DECODERS = ("best-first", "exact", "beam")


def decode(worker: subprocess.Popen[str], job: list[object]) -> tuple[float, list[list[int]]]:
    """Return the seconds that a worker took for a batch, and each user's rows."""
    assert worker.stdin and worker.stdout
    print(json.dumps(job), file=worker.stdin, flush=True)
    line = worker.stdout.readline()
    if not line:
        sys.exit("A checkout failed, as shown above.")
    seconds, rankings = json.loads(line)
    return seconds, rankings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("tuned")
    parser.add_argument("earlier", type=Path, help="a checkout of commit 2859588, in a folder named recgraph")
    parser.add_argument("--users", type=int, default=160)
    parser.add_argument("--batch", type=int, default=8, help="users in one call, for every decoder")
    parser.add_argument("--alpha", type=float, default=0.2)
    args = parser.parse_args()
    config = EvalConfig.model_validate({"benchmark": "d3", "methods": ["igd"]})
    benchmark = d3.prepare(config, Resources(Context(data=args.data)))
    cases = random.Random(0).sample(list(benchmark.cases()), args.batch + args.users)
    histories = [case.ask["liked"] for case in cases]

    seconds: dict[tuple[str, str], float] = defaultdict(float)
    rankings: dict[tuple[str, str], list[list[int]]] = defaultdict(list)
    with ExitStack() as stack:
        workers = {
            side: stack.enter_context(start_worker(checkout, WORKER.format(**NAMES[side])))
            for side, checkout in (("earlier", args.earlier), ("now", None))
        }
        for start in range(0, len(histories), args.batch):
            for decoder in DECODERS:
                options = {"tuned": args.tuned, "decoder": decoder, "alpha": args.alpha}
                for side, worker in workers.items():
                    taken, lists = decode(worker, [benchmark.data, options, histories[start : start + args.batch]])
                    if start:  # the first batch warms up
                        seconds[decoder, side] += taken
                        rankings[decoder, side] += lists

    for (decoder, side), lists in rankings.items():
        pairs = zip(lists, rankings["exact", "earlier"], strict=True)
        recall = fmean(len(set(found) & set(true)) / len(true) for found, true in pairs)
        milliseconds = 1000 * seconds[decoder, side] / args.users
        speed_up = seconds[decoder, "earlier"] / seconds[decoder, side]
        print(f"{decoder:11}{side:8}{milliseconds:7.1f} ms a user, {speed_up:.2f} times as fast, recall {recall:.3f}")


if __name__ == "__main__":
    main()
