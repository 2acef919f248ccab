import signal
import socket
import subprocess
import sys

import anyio
import httpx2
import polars as pl
import pytest
from mcp import Client, StdioServerParameters

from recgraph.cli import serve
from recgraph.graphs import register_data, shield
from recgraph.serve.mcp_server import create_mcp_server
from recgraph.serve.server import Server
from tests.cli.conftest import run  # noqa: F401
from tests.model_server import Response, answer, failure
from tests.scripted import get_ids

WESTERNS = [{"field": "genres", "op": "any", "value": ["Western"]}]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--data demo --data dmeo", "Did you mean 'demo'?"),
        ("--method sheild", "Did you mean 'shield'?"),
        ("--method iagent", "iagent needs a model"),
        ("--method json:loads", "no compiled graph"),
        ("--model openai:any", "OPENAI_API_KEY"),
        ("--set shield.depth=1", "takes no options"),
        ("--method narm --data untrained", "narm can't serve untrained. No NARM is trained"),
    ],
)
def test_what_cannot_be_served_is_refused_before_it_listens(run, monkeypatch, options, words):  # noqa: F811
    monkeypatch.setattr(Server, "run_until_signalled", lambda server: None)  # so that a miss fails, and does not hang
    items = pl.DataFrame({"item_id": ["a", "b", "c"], "title": ["Ash", "Birch", "Cedar"]})
    register_data("untrained", items, pl.DataFrame({"user_id": ["u", "u"], "item_id": ["a", "b"]}))
    code, out, err = run(f"serve --port 0 --model none {options}")
    assert (code, out) == (2, "") and words in err


@pytest.mark.parametrize(
    ("response", "flags", "words"),
    [
        (failure(401, "Bad key"), "", "Check RECGRAPH_API_KEY"),
        (failure(401, "Bad key"), "--fallback", "Check RECGRAPH_API_KEY"),
        (failure(400, "Model Not Exist"), "--fallback", "Check the model's name"),
        (Response(status=503, headers={"Retry-After": "0"}), "", "Try again later"),
    ],
)
def test_a_model_that_fails_is_found_before_it_listens(run, monkeypatch, model_server, response, flags, words):  # noqa: F811
    monkeypatch.setattr(Server, "run_until_signalled", lambda server: None)
    model_server.play(response)
    code, out, err = run(f"serve --port 0 --model none --model compatible:any {flags}")
    assert (code, out, err.count("Error:")) == (2, "", 1) and words in " ".join(err.split())


@pytest.mark.parametrize(
    ("response", "flags"),
    [(answer("", finish="length"), ""), (Response(status=503, headers={"Retry-After": "0"}), "--fallback")],
)
def test_any_reply_will_do_and_with_fallback_so_will_an_outage(run, monkeypatch, model_server, response, flags):  # noqa: F811
    monkeypatch.setattr(Server, "run_until_signalled", lambda server: None)
    monkeypatch.setattr(serve.gc, "freeze", lambda: None)
    model_server.play(response)
    code, out, _ = run(f"serve --port 0 --model compatible:any {flags}")
    assert code == 0 and "Serving on" in out


def test_a_taken_port_is_one_message(run):  # noqa: F811
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        told = f"Error: Port {port} is in use. Stop what uses it, or choose another with --port.\n"
        assert run(f"serve --port {port} --model none") == (2, "", told)


@pytest.mark.parametrize("command", ["serve --port 0", "mcp"])
def test_a_missing_extra_is_named(run, monkeypatch, command):  # noqa: F811
    monkeypatch.setattr(serve, "find_spec", lambda name: None)
    code, _, err = run(command)
    assert code == 2 and f"pip install 'recgraph[{command.split()[0]}]'" in err


def test_the_command_serves_until_sigterm(monkeypatch, demo):
    monkeypatch.setenv("RECGRAPH_TOKEN", "secret")
    command = [sys.executable, "-m", "recgraph.cli", "serve", "--port", "0", "--model", "none"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().removeprefix("Serving on ").strip()
            with httpx2.Client(base_url=url, trust_env=False, timeout=60) as client:
                assert client.base_url.host == "127.0.0.1" and client.get("/choices").status_code == 401
                answer = client.post("/recommend", json={"k": 2}, headers={"Authorization": "Bearer secret"})
                assert len(answer.json()["items"]) == 2
                process.send_signal(signal.SIGTERM)
                out, err = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, out) == (0, "") and "Traceback" not in err


def called(target, *calls, **options):
    """The tools, and each call's result. The client checks each result against its tool's output schema."""

    async def talk():
        async with Client(target, **options) as client:
            return (await client.list_tools()).tools, [await client.call_tool(*call) for call in calls]

    return anyio.run(talk)


def test_an_assistant_starts_the_command_and_reads_only_protocol(context, tmp_path):
    """In a new home, so that progress is shown while an index is built."""
    command = StdioServerParameters(
        command=sys.executable,
        args=["-m", "recgraph.cli", "mcp", "--model", "none"],
        env={"RECGRAPH_HOME": str(tmp_path)},
    )
    strays = []

    async def note(message):
        strays.append(message)

    calls = ("rank", {"history": ["Alien"], "k": 1}), ("shield", {"request": "a western", "k": 3})
    tools, (ranked, answer) = called(command, *calls, message_handler=note)
    assert {tool.name for tool in tools} == set("shield describe_catalogue look_up filter search similar rank".split())
    assert answer.structured_content["items"] == shield.invoke(calls[1][1], context=context)["items"]
    assert len(ranked.structured_content["items"]) == 1 and strays == []


def test_each_tool_gives_structured_results(context):
    tools, results = called(
        create_mcp_server(context),
        ("describe_catalogue", {}),
        ("look_up", {"title": "matrix, the"}),
        ("similar", {"items": ["Alien"], "k": 1}),
        ("filter", {"filters": WESTERNS, "k": 3}),
        ("search", {"query": "robots", "filters": WESTERNS, "k": 3}),
    )
    about, found, alike, *westerns = (result.structured_content for result in results)
    assert "Western" in next(column for column in about["columns"] if column["name"] == "genres")["commonest"]
    assert get_ids(found) + get_ids(alike) == ["the-matrix-1999", "aliens-1986"]
    assert ["Western" in item["attributes"]["genres"] for answer in westerns for item in answer["items"]] == [True] * 6
    assert not any("$ref" in tool.model_dump_json() for tool in tools)


def test_mistakes_are_tool_errors_that_say_what_to_do(context):
    mistakes = {
        "Search for it by description": ("similar", {"items": ["Zorblat"]}),
        "Did you mean 'genres'?": ("filter", {"filters": [{"field": "genrs", "op": "any", "value": ["War"]}]}),
        "query is missing": ("search", {}),
        "no key 'limit'": ("search", {"query": "sharks", "limit": 3}),
        "no key 'data'": ("shield", {"data": "ml-1m"}),
        "Did you mean 'search'?": ("serch", {}),
    }
    _, results = called(create_mcp_server(context), *mistakes.values())
    for words, result in zip(mistakes, results, strict=True):
        assert result.is_error and words in result.content[0].text
