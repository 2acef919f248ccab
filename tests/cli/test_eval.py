import json
import re

import pytest

from tests.evaluations import register_walkers


def test_what_is_printed_is_the_saved_summary(run, tmp_path):
    status, out, err = run(f"eval next-item --methods 'popular, itemknn' -k 1,20 --limit 50 --json --out {tmp_path}")
    summary = json.loads(out)
    assert status == 0 and summary == json.loads((tmp_path / "summary.json").read_text())
    assert set(summary["results"]["itemknn"]["metrics"]["ndcg@20"]) == {"mean", "low", "high"}
    assert "synthetic" in summary["protocol"]["caveats"][0] and str(tmp_path) in err


def test_a_trained_sasrec_serves_the_rank_tool_also_after_the_data_changes(run, tmp_path):
    rows = "".join(f"u{user},{(user + step) % 30}\n" for user in range(200) for step in range(6))
    (tmp_path / "items.csv").write_text("item_id,title\n" + "".join(f"{n},Thing {n}\n" for n in range(30)))
    (tmp_path / "interactions.csv").write_text(f"user_id,item_id\n{rows}")
    ask = f"recommend --data {tmp_path} --model none --liked 5 --liked 6 --liked 7 -k 1 --json --method"
    assert "Run `recgraph train sasrec`" in run(f"{ask} sasrec")[2]
    assert run(f"train sasrec --data {tmp_path}")[0] == 0
    assert [json.loads(run(f"{ask} {name}")[1])["items"][0]["id"] for name in ("sasrec", "shield")] == ["8", "8"]
    (tmp_path / "interactions.csv").write_text(f"user_id,item_id\n{rows}new,1\n")
    assert [json.loads(run(f"{ask} {name}")[1])["items"][0]["id"] for name in ("sasrec", "shield")] == ["8", "8"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nextitem --methods popular", "The benchmark is 'nextitem'.*'next-item'"),
        ("next-item --methods poplar", "Did you mean 'popular'"),
        ("next-item --methods nowhere:graph", "Can't load the method 'nowhere:graph'"),
        ("next-item --methods os:sep", "is a str. Name a compiled graph"),
        ("next-item --methods ,", "--methods is"),
        ("next-item --methods iagent --model none", "iagent needs a model"),
        ("next-item --methods shield --model openai:gpt-6-luna", "Set OPENAI_API_KEY"),
        ("next-item --methods popular --baseline ease", "'ease' is not among the methods"),
        ("next-item --methods popular --sampler popularity", "--sampler needs --negatives"),
        ("next-item --methods popular --limit 0", "--limit is 0"),
        ("next-item --methods popular -k ten", "--k is 'ten'"),
        ("next-item --methods popular --retriever shield --model none", "'shield' is no baseline"),
        ("requests --methods popular", "needs its cases"),
        ("requests --methods popular --split time", "--split is for next-item"),
    ],
)
def test_a_mistake_exits_2_with_one_message(run, arguments, message):
    status, out, err = run(f"eval {arguments} --data {register_walkers(3)}")
    assert (status, out) == (2, "") and re.fullmatch(f"Error: .*{message}.*\n", err)
