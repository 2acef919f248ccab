import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest

from recgraph.graphs import Memory
from recgraph.graphs.registry import CHAT_METHODS, GRAPHS, RANKING_METHODS, TRAINABLE_AGENTS
from tests.conftest import SMALL_MODEL


@pytest.fixture(scope="module")
def studio(tmp_path_factory, pytestconfig, home):
    """`langgraph dev` with the project's langgraph.json, in a folder of its own."""
    folder = tmp_path_factory.mktemp("studio")
    shutil.copy(pytestconfig.rootpath / "langgraph.json", folder)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    quiet = {"LANGGRAPH_NO_VERSION_CHECK": "true", "LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGSMITH_TRACING": "false"}
    command = [Path(sys.executable).with_name("langgraph"), "dev", "--no-browser", "--no-reload", "--port", str(port)]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env=os.environ | quiet, stdout=log, stderr=log) as server,
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=180, trust_env=False) as client,
    ):
        try:
            for _ in range(600):
                assert server.poll() is None, (folder / "log").read_text()
                with suppress(httpx2.TransportError):
                    client.get("/ok")
                    break
                time.sleep(0.2)
            yield client
        finally:
            server.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                server.wait(20)
            server.kill()


@pytest.fixture(scope="module")
def assistants(studio):
    return {
        found["graph_id"]: found["assistant_id"]
        for found in studio.post("/assistants/search", json={"limit": 100}).json()
    }


def test_it_lists_every_method(assistants):
    assert set(assistants) == {
        *GRAPHS,
        *(f"{name}_lesson" for name in TRAINABLE_AGENTS),
        "evaluation",
        "simulation",
        "audit",
    }


@pytest.mark.parametrize("name", RANKING_METHODS)
def test_the_form_shows_only_real_inputs(studio, assistants, name):
    schemas = studio.get(f"/assistants/{assistants[name]}/schemas").json()
    inputs = schemas["input_schema"]
    assert set(inputs["properties"]) == {
        *("offset", "sort", "facets", "seen", "request_time"),
        "request",
        "user",
        "liked",
        "disliked",
        "history",
        "candidates",
        "filters",
        "exclude",
        "ignore",
        "k",
        *(["messages"] if name == "search" else []),
    }
    assert not inputs.get("required") and inputs["properties"]["k"]["type"] == "integer"
    assert [inputs["properties"][key]["default"] for key in ("k", "offset", "seen")] == [10, 0, "hide"]
    extra_keys = ["parts", "answer"] if name == "search" else []
    output_keys = {"items", "constraints", "notes", "usage", "total", "facets", "request_id", *extra_keys}
    assert set(schemas["output_schema"]["properties"]) == output_keys
    assert {"data", "model"} <= set(schemas["context_schema"]["properties"])
    assert "memory" in [node["id"] for node in studio.get(f"/assistants/{assistants[name]}/graph").json()["nodes"]]


@pytest.mark.parametrize("name", ["shield", "iagent", "llmrank"])
def test_each_runs_with_the_memory_that_the_command_line_has(studio, context, demo, name):
    Memory("ann", context).add("only westerns")
    westerns = demo.catalog.rows_by_value["genres"]["Western"]
    candidates = demo.ids([*demo.catalog.rows_by_value["genres"]["Horror"][:3], *westerns[:4]])  # each costs a pass
    run = {
        "assistant_id": name,
        "input": {
            "request": "a duel at noon",
            "user": "ann",
            "liked": ["Unforgiven"],
            "candidates": candidates,
            "k": 3,
        },
        "context": {"model": SMALL_MODEL, "memory": context.memory},
    }
    answer = studio.post("/runs/wait", json=run).json()
    assert ["Western" in item["attributes"]["genres"] for item in answer.get("items", ())] == [True] * 3, answer
    assert answer["usage"]["calls"] > 0


@pytest.mark.parametrize("name", [info.name for info in CHAT_METHODS.values()])
def test_a_conversing_graph_takes_and_returns_messages(studio, assistants, name):
    schemas = studio.get(f"/assistants/{assistants[name]}/schemas").json()
    assert all("messages" in schemas[side]["properties"] for side in ("input_schema", "output_schema"))


def test_a_thread_carries_a_conversation_on(studio):
    thread = studio.post("/threads", json={}).json()["thread_id"]
    for words in ("a western", "from the 60s"):
        run = {"assistant_id": "autoconcierge", "input": {"messages": [{"role": "user", "content": words}]}}
        answer = studio.post(f"/threads/{thread}/runs/wait", json=run | {"context": {"model": "none"}}).json()
    assert {constraint["field"] for constraint in answer.get("constraints", ())} == {"genres", "year"} and answer[
        "items"
    ], answer


def test_a_lesson_shows_its_agents_and_asks_for_one_interaction(studio, assistants):
    lesson = f"/assistants/{assistants['kgla_lesson']}"
    assert {"paths", "user_agent", "item_agent"} <= {
        node["id"] for node in studio.get(f"{lesson}/graph").json()["nodes"]
    }
    assert set(studio.get(f"{lesson}/schemas").json()["input_schema"]["properties"]) == {"user", "item"}


def test_igd_runs_with_the_model_that_its_context_names(studio, tuned_for_demo):
    run = {"assistant_id": "igd", "input": {"liked": ["Jaws"], "k": 3}, "context": {"igd": {"tuned": tuned_for_demo}}}
    answer = studio.post("/runs/wait", json=run).json()
    assert [item["score"] < 0 for item in answer.get("items", ())] == [True] * 3, answer


def test_an_evaluation_runs_from_its_form(studio, assistants):
    form = studio.get(f"/assistants/{assistants['evaluation']}/schemas").json()["input_schema"]["properties"]
    assert {"benchmark", "methods", "negatives", "max_cost"} <= set(form)
    plan = {"benchmark": "next-item", "methods": ["popular", "itemknn"], "limit": 20}
    result = studio.post("/runs/wait", json={"assistant_id": "evaluation", "input": plan}).json()
    assert [row["cases"] for row in result["summary"]["results"].values()] == [20, 20]


def test_an_evaluation_streams_its_progress_and_notes_an_unknown_key(studio):
    plan = {"benchmark": "next-item", "methods": ["popular"], "limit": 20, "colour": "red"}
    run = {"assistant_id": "evaluation", "input": plan, "stream_mode": ["custom", "values"]}
    lines = studio.post("/runs/stream", json=run).text.splitlines()
    events = [json.loads(line.removeprefix("data:")) for line in lines if line.startswith("data:")]
    assert "Answering: 20 of 20" in [event.get("text") for event in events]
    result = next(event for event in events if "summary" in event)
    assert [note["code"] for note in result["notes"]] == ["unknown_input"]


@pytest.mark.parametrize("name", ["evaluation", "audit", "simulation"])
def test_a_mistyped_key_is_refused(studio, name):
    answer = studio.post("/runs/wait", json={"assistant_id": name, "input": {"concurency": 2}}).json()
    assert answer["__error__"]["message"].endswith("Did you mean 'concurrency'?")


def test_every_input_of_every_graph_has_a_description(studio, assistants):
    for name, assistant in assistants.items():
        schemas = studio.get(f"/assistants/{assistant}/schemas").json()
        fields = schemas["input_schema"]["properties"] | schemas["context_schema"]["properties"]
        assert [key for key, field in fields.items() if not field.get("description")] == [], name


def test_an_audit_shows_its_subgraphs_and_runs_from_its_form(studio, assistants):
    drawn = studio.get(f"/assistants/{assistants['audit']}/graph", params={"xray": "true"}).json()
    inner = {"initialise:profile_expert", "interact:decide", "fuse:discuss", "fuse:fusion_expert", "evaluate:show"}
    assert inner <= {node["id"] for node in drawn["nodes"]}
    run = {
        "assistant_id": "audit",
        "input": {"recommender": "itemknn", "target": ["genres=Horror"], "agents": 6, "rounds": 2},
    }
    result = studio.post("/runs/wait", json=run | {"context": {"model": "none"}}).json()
    assert result["summary"]["results"]["base"]["cases"] == 6, result


def test_a_mistake_shows_its_message(studio):
    answer = studio.post("/runs/wait", json={"assistant_id": "shield", "input": {"k": 0}}).json()
    assert answer["__error__"]["message"].startswith("k is 0.")
