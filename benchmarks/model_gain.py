"""Compare the methods that use a model with that model asked directly, on the same cases.

    python benchmarks/model_gain.py DATA --model openai:NAME
    python benchmarks/model_gain.py DATA --model guessing      random replies of the right form

DATA is the folder of the tests' real data. The sets:

    recipes   HR@1 among five candidates. Asked directly, the model ranks them.
    shop      HR@1. The model can't know the products, so it ranks the first 20 of a plain hybrid search.
    redial    HR@10. The model names 20 films, which are matched to the catalogue, less those that the user named.

The methods `log` and `log-no-model` are shield with ReDial's log, less every conversation of a sampled case.

A hosted model is sent all cases at once, unless --workers limits them. The --out folder keeps the model's replies,
and a line of results.jsonl for each case and method, so the same command resumes. Delete lines or the file to score
them again from the stored replies. Calls and tokens include those of stored replies.
"""

import argparse
import json
import os
import random
import re
import shutil
import sys
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from guessing_server import serve_guesses
from pydantic import BaseModel, Field
from request_log import write_cases

from recgraph.core.errors import RecgraphError
from recgraph.core.settings import read_settings
from recgraph.eval.metrics.intervals import bootstrap_interval, paired_difference
from recgraph.eval.metrics.ranking import ranking_metrics
from recgraph.eval.spec.cases import Case, read_cases
from recgraph.eval.train_shield.train import train_shield_weights
from recgraph.graphs import Context, method
from recgraph.graphs.runtime.resources import Resources, isolate_memory
from recgraph.llm.backend import ModelReply
from recgraph.llm.cache import SqliteReplyCache
from recgraph.llm.model import Model, Prompt
from recgraph.recsys.engine.base import Engine

K = 10
RETRIEVED_OPTIONS = 20
NAMED_FILMS = 20
GUESSING = "guessing"
METHODS = ("no-model", "direct", "shield", "iagent", "i2agent", "log-no-model", "log")
BASELINES = ("no-model", "direct")
METHODS_WITH_LOG = ("log-no-model", "log")
METHODS_WITHOUT_MODEL = ("no-model", "log-no-model")
RANKING_INSTRUCTION = "You recommend items. Rank the options by how well they meet the user's request."
NAMING_INSTRUCTION = (
    f"You recommend films. Read what the user said, and name the {NAMED_FILMS} films that they are likeliest to want, "
    "best first. Leave out those already mentioned."
)
Result = dict[str, Any]


@dataclass(frozen=True)
class CaseSet:
    catalog: str
    """The folder of its catalogue, in DATA."""
    metric: str


SETS = {
    "recipes": CaseSet("recipes", "hr@1"),
    "shop": CaseSet("shop", "hr@1"),
    "redial": CaseSet("ml-latest-small", "hr@10"),
}


@dataclass(frozen=True)
class Job:
    """One case for one method."""

    set_name: str
    method: str
    case: Case
    context: Context

    @property
    def key(self) -> tuple[str, str, str]:
        return self.set_name, self.method, self.case.id


class Films(BaseModel):
    titles: list[str] = Field(description="Each as: Title (year)")


class CountingCache(SqliteReplyCache):
    """Replies that all jobs share. It lists those that each job found stored, which its own usage leaves out."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.hits: defaultdict[str, list[ModelReply]] = defaultdict(list)

    def get(self, owner: str, key: object) -> ModelReply | None:
        reply = super().get("", key)
        if reply:
            self.hits[owner].append(reply)
        return reply

    def put(self, owner: str, key: object, reply: ModelReply) -> None:
        super().put("", key, reply)


def rank_directly(ask: dict[str, Any], engine: Engine, model: Model) -> list[int]:
    """Return the rows of the case's candidates, or else of a plain search, in the model's order."""
    rows = engine.rows(ask.get("candidates", []))
    if not rows:
        rows = engine.search(ask["request"], engine.allowed_mask([]), RETRIEVED_OPTIONS)[0].tolist()
    ordering = model.order(Prompt(RANKING_INSTRUCTION, ""), engine.passages(rows), query=ask["request"])
    return [rows[position] for position in ordering.positions]


def name_directly(ask: dict[str, Any], engine: Engine, model: Model) -> list[int]:
    """Return the rows of the films that the model names. Unknown and mentioned ones take up no place."""
    mentioned = engine.rows(ask.get("liked", []))
    message = f"The user said: {ask['request']}"
    if mentioned:
        message += "\nFilms mentioned: " + "; ".join(engine.catalog.titles[row] for row in mentioned)
    films = model.typed(Prompt(NAMING_INSTRUCTION, message), Films, max_tokens=16 * NAMED_FILMS)
    titles = films.titles[:NAMED_FILMS] if films else []
    rows = [row for title in titles for row in engine.title_index.find(title)[:1]]
    return [row for row in dict.fromkeys(rows) if row not in mentioned]


def answer(set_name: str, method_name: str, ask: dict[str, Any], context: Context) -> dict[str, Any]:
    """Return a method's `items`, `notes` and `usage`. It is given a case's inputs, and never its target."""
    if method_name != "direct":
        graph = method(method_name if method_name in ("iagent", "i2agent") else "shield")
        return graph.invoke({**ask, "k": K}, context=context)
    resources = Resources(context)
    model = resources.model(owner="")
    ask_directly = name_directly if set_name == "redial" else rank_directly
    rows = ask_directly(ask, resources.engine, model)
    items = [{"id": resources.engine.catalog.ids[row]} for row in rows[:K]]
    return {"items": items, "notes": model.notes, "usage": model.usage}


def run_job(job: Job, replies: CountingCache) -> Result:
    """Answer a case in a memory space of its own, and return its line of results.jsonl."""
    context = replace(job.context, memory="/".join(job.key))
    with isolate_memory(context, replies):
        output = answer(job.set_name, job.method, job.case.ask, context)
    ids = [item["id"] for item in output["items"]]
    usage = output["usage"]
    stored = replies.hits.pop(context.memory, [])
    stored_tokens = sum(reply.input_tokens + reply.output_tokens for reply in stored)
    return {
        "set": job.set_name,
        "method": job.method,
        "case": job.case.id,
        "hit": ranking_metrics(ids, job.case.targets, (1, K))[SETS[job.set_name].metric],
        "items": ids,
        "notes": sorted({note["code"] for note in output["notes"]}),
        "calls": usage["calls"] + len(stored),
        "tokens": usage["input_tokens"] + usage["output_tokens"] + stored_tokens,
    }


def run_jobs(jobs: Sequence[Job], workers: int, replies: CountingCache, path: Path) -> None:
    """Append each job's result to a file as it ends. A job that fails is reported, and left for the next run."""
    with ThreadPoolExecutor(workers) as pool, path.open("a", encoding="utf-8") as file:
        futures = {pool.submit(run_job, job, replies): job for job in jobs}
        for future in as_completed(futures):
            if error := future.exception():
                print(f"{'/'.join(futures[future].key)} failed: {error!r}", file=sys.stderr, flush=True)
            else:
                print(json.dumps(future.result()), file=file, flush=True)


def read_results(path: Path) -> dict[tuple[str, str, str], Result]:
    """Return the stored results by `Job.key`."""
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return {(result["set"], result["method"], result["case"]): result for result in map(json.loads, lines)}


def open_folder(folder: Path, settings: dict[str, Any]) -> None:
    """Make the output folder this process's home, with the real one's indexes. Exit if another run has used it."""
    indexes = read_settings().home / "indexes"
    indexes.mkdir(parents=True, exist_ok=True)
    settings_path = folder / "settings.json"
    if not settings_path.exists():
        (folder / "home").mkdir(parents=True)
        (folder / "home" / "indexes").symlink_to(indexes)
        settings_path.write_text(json.dumps(settings))
    if json.loads(settings_path.read_text()) != settings:
        sys.exit(f"{folder} holds a run with {settings_path.read_text()}. Give the same, or another --out.")
    os.environ["RECGRAPH_HOME"] = str(folder / "home")


def train_log(data: Path, cases: Sequence[Case], folder: Path, seed: int) -> Path:
    """Train shield on ReDial's other conversations, and return the catalogue's copy that has the log.

    A log belongs to one folder of data, so the methods that name the original don't see it.
    """
    copy = folder / "films-with-log"
    report_path = folder / "log-report.json"
    if not report_path.exists():
        print("Training on the log", file=sys.stderr, flush=True)
        copy.mkdir(exist_ok=True)
        for file in (data / SETS["redial"].catalog).glob("*.csv"):
            shutil.copyfile(file, copy / file.name)  # not `copytree`, which would keep a folder read-only
        held_out = {case.id for case in cases}  # a request's id is its conversation's
        log = read_cases(data / "redial" / "log.jsonl", for_folds=True)
        path = write_cases(folder / "log.jsonl", [case for case in log if case.conversation not in held_out])
        report = train_shield_weights(path, Context(data=str(copy), model="none", seed=seed))
        if not report["log"]:
            sys.exit("The log was not installed, since it gained nothing. Leave out the methods that use it.")
        report_path.write_text(json.dumps(report))
    return copy


def plan_jobs(args: argparse.Namespace, model: str) -> list[Job]:
    """Return a job for each chosen method and sampled case. The sample depends on the seed and its size alone."""
    jobs = []
    for set_name in args.sets:
        cases = list(read_cases(args.data / set_name / "requests.jsonl"))
        random.Random(args.seed).shuffle(cases)
        cases = cases[: args.cases]
        for name in args.methods:
            data = args.data / SETS[set_name].catalog
            if name in METHODS_WITH_LOG:
                if set_name != "redial":
                    continue
                data = train_log(args.data, cases, args.out, args.seed)
            context = Context(data=str(data), model="none" if name in METHODS_WITHOUT_MODEL else model, seed=args.seed)
            jobs += [Job(set_name, name, case, context) for case in cases]
    return jobs


def print_table(set_name: str, results: dict[str, list[Result]], seed: int) -> None:
    """Print each method's hit rate, its paired differences from the baselines, and its cost for each case."""
    hits = {name: [result["hit"] for result in rows] for name, rows in results.items()}
    baselines = [name for name in BASELINES if name in hits]
    print(f"\n{set_name}: {len(next(iter(hits.values())))} cases, 95% intervals; * excludes 0")
    headings = [SETS[set_name].metric, *(f"minus {name}" for name in baselines)]
    print(f"{'':14}{''.join(f'{heading:28}' for heading in headings)}{'calls':>6}{'tokens':>8}")
    for name, rows in results.items():
        cells = ["{mean:.3f} ({low:.3f} to {high:.3f})".format(**bootstrap_interval(hits[name], seed))]
        for baseline in baselines:
            cells.append("" if name == baseline else format_difference(hits[name], hits[baseline], seed))
        calls = fmean(result["calls"] for result in rows)
        tokens = f"{fmean(result['tokens'] for result in rows):.0f}"
        if any("missing_usage" in result["notes"] for result in rows):
            tokens = "unknown"
        print(f"{name:14}{''.join(f'{cell:28}' for cell in cells)}{calls:6.1f}{tokens:>8}")


def format_difference(hits: Sequence[float], baseline: Sequence[float], seed: int) -> str:
    difference = paired_difference(hits, baseline, seed)
    text = "{mean:+.3f} ({low:+.3f} to {high:+.3f})".format(**difference)
    return text if difference["low"] <= 0 <= difference["high"] else f"{text}*"


def report(jobs: Sequence[Job], path: Path, seed: int) -> None:
    """Print a table for each set. A method with an unanswered case has no row, and the exit status is then 1."""
    results = read_results(path)
    unfinished = {job.key[:2] for job in jobs if job.key not in results}
    tables: defaultdict[str, defaultdict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for job in jobs:
        if job.key[:2] not in unfinished:
            tables[job.set_name][job.method].append(results[job.key])
    for set_name, table in tables.items():
        print_table(set_name, table, seed)
    if unfinished:
        sys.exit(f"Some cases failed in {', '.join(sorted(map('/'.join, unfinished)))}. Run the same command again.")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--model", required=True, help=f"any model's name, or {GUESSING}")
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="default: model-gain/MODEL in RECGRAPH_HOME")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--cases", type=int, default=100, help="of each set; default: 100")
    parser.add_argument("--workers", type=int, help="cases at once; default: all, or 1 for a model on this machine")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.cases < 1 or (args.workers is not None and args.workers < 1):
        parser.error("--cases and --workers must be 1 or more")
    default_folder = read_settings().home / "model-gain" / re.sub(r"[^\w.]+", "-", args.model)
    args.out = (args.out or default_folder).absolute()
    args.sets = list(dict.fromkeys(args.sets))
    args.methods = [name for name in METHODS if name in args.methods]
    return args


def main() -> None:
    args = parse_arguments()
    with ExitStack() as stack:
        model = args.model
        if model == GUESSING:
            os.environ["RECGRAPH_BASE_URL"] = stack.enter_context(serve_guesses())
            model = f"compatible:{GUESSING}"
        Resources(Context(model=model)).check_model()
        open_folder(args.out, {"model": args.model, "cases": args.cases, "seed": args.seed})
        path = args.out / "results.jsonl"
        replies = CountingCache(args.out / "replies.sqlite")
        jobs = plan_jobs(args, model)
        finished = read_results(path)
        waiting = [job for job in jobs if job.key not in finished]
        run_jobs([job for job in waiting if job.method in METHODS_WITHOUT_MODEL], 1, replies, path)
        model_jobs = [job for job in waiting if job.method not in METHODS_WITHOUT_MODEL]
        runs_here = args.model == GUESSING or model.startswith("local:")
        workers = args.workers or (1 if runs_here else max(len(model_jobs), 1))
        run_jobs(model_jobs, workers, replies, path)
    report(jobs, path, args.seed)


if __name__ == "__main__":
    try:
        main()
    except RecgraphError as error:
        sys.exit(str(error))
