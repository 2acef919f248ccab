"""A file of requests, answered into a file."""

import csv
import json
import shutil
import threading
from dataclasses import replace
from uuid import uuid4

import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from recgraph.eval import recommend_many
from recgraph.eval.bulk.requests import read_requests
from recgraph.graphs import Memory, ModelError, RecgraphError, popular, register_method
from tests.model_server import answer, failure
from tests.scripted import get_ids, parse_options

CALL = 0.00021
"""What the test server's 1,000 tokens in and 100 out cost with gpt-4o-mini."""


def sorting(body):
    listed = parse_options(body["messages"][1]["content"])
    return answer(json.dumps({"ranking": sorted(listed, key=listed.get), "reasons": []}))


def written(folder, text, name="requests.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def registered_graph(invoke):
    register_method(name := uuid4().hex, type("Own", (), {"invoke": staticmethod(invoke)})())
    return name


@pytest.fixture
def users(tmp_path):
    return written(tmp_path, "user\n" + "".join(f"u{number}\n" for number in range(12)))


def test_each_row_gets_what_a_single_request_would_and_a_bad_one_loses_no_other(context, tmp_path):
    Memory("ann", context).add("only westerns")
    rows = "a,ann,,,\nb,,Heat|Jaws,year>=2000;genres!=Drama,3\n\nc,,,colour=red,\nd,,,,many\n"
    requests, out = written(tmp_path, "ID,User,Liked,Filters,k\n" + rows), tmp_path / "out.jsonl"
    result = recommend_many(requests, out, "popular", context, defaults={"k": 2}, concurrency=4)
    a, b, c, d = lines(out)
    filters = [{"field": "year", "op": "min", "value": 2000}, {"field": "genres", "op": "none", "value": ["Drama"]}]
    assert a["items"] == popular.invoke({"user": "ann", "k": 2}, context=context)["items"]
    assert get_ids(b) == get_ids(
        popular.invoke({"liked": ["Heat", "Jaws"], "filters": filters, "k": 3}, context=context)
    )
    assert (c["id"], c["row"], "colour" in c["error"], "k is malformed" in d["error"]) == ("c", 5, True, True)
    assert (result["answered"], result["failed"]) == (2, 2) and "row 5" in result["notes"][0]["message"]


def test_a_broken_line_is_one_bad_row_and_lines_may_bring_their_own_lists(context, tmp_path):
    text = '{"candidates": [{"title": "Tea", "price": 3}, {"title": "Jam", "price": 9}], "filters": "price>5"}\n'
    requests = written(tmp_path, text + '{"user": \n{"candidates": ["up-2009"]}\n', "requests.jsonl")
    recommend_many(requests, out := tmp_path / "out.jsonl", context=replace(context, data=None))
    assert [get_ids(line) for line in lines(out)] == [["Jam"], [], ["up-2009"]] and "not JSON" in lines(out)[1]["error"]


def test_csv_and_parquet_have_a_row_for_each_item_and_csv_holds_no_formula(context, tmp_path):
    requests = written(tmp_path, "id,user,k\n007,=1+1,2\n008,@me,0\n")
    for name in ("out.csv", "out.parquet"):
        recommend_many(requests, tmp_path / name, "popular", context)
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8").splitlines()))
    assert [(row["user"], row["rank"]) for row in rows] == [("'=1+1", "1"), ("'=1+1", "2"), ("'@me", "")]
    frame = pl.read_parquet(tmp_path / "out.parquet")
    assert frame.select("id", "user", "rank").rows() == [("007", "=1+1", 1), ("007", "=1+1", 2), ("008", "@me", None)]


def test_a_run_that_loses_its_credit_stops_and_pays_only_for_the_rest(model_server, context, users, tmp_path):
    hosted = replace(context, model="openai:gpt-4o-mini")
    model_server.play(*[sorting] * 5, failure(402, "no balance"))
    with pytest.raises(ModelError, match=r"no balance.*5 of 12"):
        recommend_many(users, out := tmp_path / "out.jsonl", "iagent", hosted, concurrency=1)
    assert len(model_server.requests) == 6 and [bool(line["error"]) for line in lines(out)] == [False] * 5 + [True] * 7
    model_server.play(sorting)
    assert recommend_many(users, out, "iagent", hosted, max_cost=8.5 * CALL)["answered"] == 8
    assert recommend_many(users, out, "iagent", hosted)["usage"]["cost_usd"] == pytest.approx(12 * CALL)
    assert len(model_server.requests) == 13
    recommend_many(users, unbroken := tmp_path / "unbroken.jsonl", "iagent", hosted)
    assert out.read_bytes() == unbroken.read_bytes()


def test_what_a_kill_would_leave_is_enough_to_go_on(context, users, tmp_path):
    asked, (first, second) = [], (tmp_path / "first", tmp_path / "second")

    def rank(ask, context):
        if len(asked) == 5:
            shutil.copytree(first, second, ignore=shutil.ignore_patterns("*.lock"))
        asked.append(ask["user"])
        return {"items": [{"id": ask["user"]}]}

    recommend_many(users, first / "out.csv", method := registered_graph(rank), context)
    recommend_many(users, second / "out.csv", method, context)
    assert asked[12:] == asked[5:12] and (first / "out.csv").read_bytes() == (second / "out.csv").read_bytes()


def test_rows_may_be_added_but_other_changes_and_other_files_need_overwrite(context, users, tmp_path):
    asked, out = [], tmp_path / "out.csv"
    method = registered_graph(lambda ask, context: asked.append(ask["user"]) or {"items": []})
    recommend_many(users, out, method, context)
    users.write_text(users.read_text() + "late\nu1\n")
    assert recommend_many(users, out, method, context)["answered"] == 14 and asked[12:] == ["late"]
    with pytest.raises(RecgraphError, match="other settings: seed, k"):
        recommend_many(users, out, method, replace(context, seed=1), defaults={"k": 1})
    users.write_text("user\nsomebody\n")
    with pytest.raises(RecgraphError, match="requests have changed"):
        recommend_many(users, out, method, context)
    theirs = written(tmp_path, "precious", "theirs.csv")
    with pytest.raises(RecgraphError, match="--overwrite"):
        recommend_many(users, theirs, method, context)
    assert theirs.read_text() == "precious" and not list(tmp_path.glob("*theirs.csv.*"))
    assert recommend_many(users, out, method, context, overwrite=True)["requests"] == 1


def test_requests_run_together_and_a_method_that_always_fails_is_stopped(context, users, tmp_path):
    together = threading.Barrier(6, timeout=20)
    waiting = registered_graph(lambda ask, context: {"items": [{"id": together.wait()}]})
    assert recommend_many(users, tmp_path / "a.csv", waiting, context, concurrency=6)["answered"] == 12
    with pytest.raises(RecgraphError, match=r"10 requests in a row failed\. ZeroDivisionError"):
        recommend_many(users, tmp_path / "b.csv", registered_graph(lambda ask, context: 1 / 0), context)


@pytest.mark.parametrize(("header", "message"), [("reqest,user", "Did you mean 'request'"), ("a,b", "no column")])
def test_a_header_that_would_be_misread_is_refused(tmp_path, header, message):
    with pytest.raises(RecgraphError, match=message):
        list(read_requests(written(tmp_path, f"{header}\nx,y\n")))


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(
    st.lists(st.sampled_from(["Heat", "Good, the Bad", "007", "[REC]", "Ocean's 11"]), min_size=1, max_size=4),
    st.sampled_from(["|".join, json.dumps, str, list]),
    st.sampled_from(["csv", "parquet", "ndjson", "json"]),
)
@example(liked=["Ocean's 11", "Heat"], spell=str, kind="csv")
def test_a_list_in_a_cell_is_the_same_in_every_format(tmp_path_factory, liked, spell, kind):
    cell = "; ".join(liked) if (spell, kind) == (list, "csv") else spell(liked)
    path = tmp_path_factory.getbasetemp() / f"requests.{kind}"
    getattr(pl.DataFrame({"user_id": [7], "liked": [cell]}), f"write_{kind}")(path)
    assert [asked.ask for asked in read_requests(path)] == [{"user": "7", "liked": liked}]
