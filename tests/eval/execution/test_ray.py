"""Runs on a real Ray cluster, against the same runs in this process."""

import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from time import sleep
from uuid import uuid4

import pytest

from recgraph.eval import recommend_many, simulate
from recgraph.eval.store.run_folder import RunFolder
from recgraph.graphs import Memory, RecgraphError, register_data
from tests.evaluations import evaluate, register_function, write_cases
from tests.model_server import answer

METHODS = '''
import os, signal, time
from contextlib import suppress
from pathlib import Path
from recgraph.graphs import popular

HERE = Path(__file__).parent
with (HERE / "loads").open("a") as file:
    print(os.getpid(), file=file)


class Watched:
    """popular, on workers that sign in, and that die or wait as the files beside this one say."""

    def invoke(self, ask, context):
        import ray

        if ray.is_initialized() and ray.get_runtime_context().get_task_id():
            with (HERE / "calls").open("a") as file:
                print(ray.get_runtime_context().get_node_id(), os.getpid(), file=file)
            while (HERE / "wait").exists():
                time.sleep(0.02)
            with suppress(FileNotFoundError):
                (HERE / "die").unlink()
                os.kill(os.getpid(), signal.SIGKILL)
        return popular.invoke(ask, context=context)


graph = Watched()
'''


@pytest.fixture
def watched(tmp_path, monkeypatch):
    """A method of the user's own, in the working folder, beside a file of requests."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path(f"{(module := f'watched_{uuid4().hex}')}.py").write_text(METHODS)
    rows = [{"user": f"u{number}", "liked": ["Alien"] * (number % 2)} for number in range(20)]
    write_cases(Path("requests.jsonl"), [*rows, {"user": "ann"}, {"user": "bad", "filters": ["colour=red"]}])
    return f"{module}:graph"


@pytest.fixture(scope="module")
def joined(cluster):
    """A connection of the caller's own. Its workers serve one test after another, which spares their imports."""
    import ray

    with ray.init(cluster.address, log_to_driver=False):
        yield cluster.address


def calls():
    return [tuple(line.split()) for line in Path("calls").read_text().splitlines()]


def rows(folder):
    timeless = (row | {"usage": row["usage"] | {"seconds": 0}} for row in folder.rows())
    return {(row["method"], row["case"]): row for row in timeless}


def test_what_only_this_process_knows_is_refused(context, watched):
    with pytest.raises(RecgraphError, match="registered in this process only"):
        evaluate("demo", [register_function(lambda ask: [])], limit=1, ray="auto")
    register_data("frames", {"item_id": ["1"], "title": ["One"]})
    with pytest.raises(RecgraphError, match="'frames' is registered in this process only"):
        recommend_many("requests.jsonl", "out.csv", "popular", replace(context, data="frames"), ray="auto")


def test_a_wrong_address_is_one_error(context, watched):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        for address, cause in [(f"127.0.0.1:{unheard.getsockname()[1]}", "refused"), ("local", "not HOST:PORT")]:
            with pytest.raises(RecgraphError, match=f"Can't join.*{cause}.*ray start --head"):
                recommend_many("requests.jsonl", "out.csv", "popular", context, ray=address)


def test_a_missing_token_is_one_error_with_its_remedy(context, watched, monkeypatch):
    import ray

    def refuse(*_, **__):
        raise ray.exceptions.AuthenticationError("no token")

    monkeypatch.setattr(ray, "init", refuse)
    with pytest.raises(RecgraphError, match=r"lacks its token.*ray get-auth-token.*RAY_AUTH_TOKEN"):
        recommend_many("requests.jsonl", "out.csv", "popular", context, ray="auto")


def test_a_run_joins_a_cluster_itself_and_leaves_it(cluster):
    """It comes before `joined`. A baseline needs no worker, which would take seconds to start."""
    import ray

    assert len(rows(evaluate("demo", ["popular"], limit=3, ray=cluster.address)[1])) == 3
    assert not ray.is_initialized()


def test_a_batch_equals_the_local_one_though_a_worker_is_killed(joined, context, watched):
    Memory("ann", context).add("only westerns")
    Path("die").touch()
    here = recommend_many("requests.jsonl", "here.jsonl", watched, context)
    there = recommend_many("requests.jsonl", "there.jsonl", watched, context, ray=joined)
    assert Path("there.jsonl").read_text() == Path("here.jsonl").read_text()
    assert (there["answered"], there["failed"], there["notes"]) == (21, 1, here["notes"])
    assert not Path("die").exists() and len(calls()) == 22 + 1
    assert len(Path("loads").read_text().split()) == 1 + len(set(calls())) <= 4


def test_an_evaluation_equals_the_local_one_though_a_worker_is_killed(joined, watched):
    Path("die").touch()
    plan = {"methods": [watched, "itemknn"], "limit": 8, "negatives": 2}
    here, there = (evaluate("demo", **plan, ray=ray)[1] for ray in (None, joined))
    assert rows(there) == rows(here) and len(rows(here)) == 16
    assert not Path("die").exists() and len(calls()) == 8 + 1


def test_a_worker_reaches_the_model_with_the_callers_settings(joined, model_server):
    """One case, so that only one worker imports the provider's client."""
    model_server.play(answer(json.dumps({"ranking": [2, 3, 1], "reasons": []})))
    plan = {"methods": ["llmrank"], "model": "openai:gpt-4o-mini", "limit": 1, "negatives": 2}
    (_, here), (summary, there) = (evaluate("demo", **plan, ray=ray) for ray in (None, joined))
    assert rows(there) == rows(here)
    assert summary["results"]["llmrank"]["usage"]["calls"] == 1 and len(model_server.requests) == 2


def test_a_simulation_equals_the_local_one(joined, context, watched):
    plan = {"simulator": "agent4rec", "recommenders": [watched, "itemknn"], "users": 6}
    here, there = (simulate.invoke(plan | {"ray": ray}, context=context)["folder"] for ray in (None, joined))
    assert here != there and rows(RunFolder(Path(there))) == rows(RunFolder(Path(here))) and calls()


def test_igd_decodes_the_same_on_workers(joined, cycle_data, tiny_model, monkeypatch):
    plan = {"methods": ["igd"], "limit": 3, "igd": {"model": tiny_model, "steps": 1}}
    here = evaluate(cycle_data, **plan)[1]
    monkeypatch.setattr("recgraph.eval.tasks.batchers.batch_decode", None)
    assert rows(evaluate(cycle_data, **plan, ray=joined)[1]) == rows(here)


def test_work_that_is_lost_too_often_stops_the_run_and_it_resumes_anywhere(joined, watched, monkeypatch):
    monkeypatch.setattr("recgraph.eval.execution.ray.MAX_TASK_RETRIES", 0)
    Path("die").touch()
    with pytest.raises(RecgraphError, match=r"Ray lost the work.*memory.*run it again"):
        evaluate("demo", [watched], limit=3, out="run", ray=joined, concurrency=1)
    assert len(rows(evaluate("demo", [watched], limit=3, out="run")[1])) == 3


def test_a_batch_outlasts_a_node(cluster, joined, context, watched):
    """The last test, as it leaves one node."""
    for name in ("wait", "calls"):
        Path(name).touch()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(recommend_many, "requests.jsonl", "there.csv", watched, context, ray=joined)
        while len({node for node, _ in calls()}) < 2 and not running.done():
            sleep(0.05)
        cluster.kill_the_second()
        Path("wait").unlink()
        running.result()
    recommend_many("requests.jsonl", "here.csv", watched, context)
    assert Path("there.csv").read_text() == Path("here.csv").read_text()
    assert len(calls()) > 22
