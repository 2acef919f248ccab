"""Slices and groups."""

import csv

import pytest

from recgraph.core.errors import RecgraphError
from recgraph.eval.reports.summary import summarize
from recgraph.eval.reports.terminal import print_summary
from tests.eval.reports.test_reports import AWKWARD, reported
from tests.eval.reports.test_summary import HIT, MISS, run_folder
from tests.evaluations import evaluate, register_events, register_function, write_cases

# Items 1 to 5 have 10, 8, 6, 2 and 1 users, and item 6 has none. u8 and u9 have one item each, and the others more.
EVENTS = [(f"u{user}", item) for item, users in enumerate([10, 8, 6, 2, 1], 1) for user in range(users)]


@pytest.fixture(scope="module")
def data():
    return register_events(EVENTS, items=6)


def test_slices_follow_the_training_rows_and_score_only_their_own_targets(data, tmp_path):
    cases = [
        {"id": "cold", "user": "u9", "target": "2"},
        {"id": "unknown", "user": "new", "target": "1"},
        {"id": "liker", "liked": ["4", "5"], "target": "1"},
        {"id": "mixed", "user": "u7", "target": ["3", "6"]},
    ]
    method = register_function(lambda _: ["3", "2", "6"])
    summary, folder = evaluate(data, [method], "requests", cases=write_cases(tmp_path / "c.jsonl", cases), k=[3])
    assert {case.id: case.slices for case in folder.cases()} == {
        "cold": {"cold-users": ["2"], "long-tail": ["2"]},
        "unknown": {"cold-users": ["1"]},
        "liker": None,
        "mixed": {"cold-items": ["6"], "long-tail": ["3", "6"]},
    }
    figures = {
        name: (entry["cases"], entry["results"][method]["metrics"]["mrr@3"]["mean"])
        for name, entry in summary["slices"].items()
    }
    assert figures == {"cold-users": (2, 1 / 4), "cold-items": (1, pytest.approx(1 / 3)), "long-tail": (2, 3 / 4)}


def test_every_report_defines_the_slices_and_says_which_are_empty_or_tiny(data, tmp_path, capsys):
    path = write_cases(
        tmp_path / "c.jsonl", [{"user": "u9", "target": "2"}, {"user": "u7", "target": "3", "age_group": 1}]
    )
    summary, folder = evaluate(data, ["popular"], "requests", cases=path)
    print_summary(summary)
    files = [(folder.path / name).read_text() for name in ("table.md", "table.tex", "report.html")]
    stated = [
        "cold-users (n=1, too few)",
        "cold-users (1 case): users with a history of 1 or fewer",
        "cold-items (empty: it has no case)",
        "long-tail (every case is in it): targets with 8 or fewer",
    ]
    for text in capsys.readouterr().out, *files:
        assert [words for words in stated if words not in text] == []


@pytest.mark.parametrize("benchmark", ["requests", "dialogue"])
def test_a_files_groups_are_reported_and_may_change_without_a_case_being_answered_again(data, tmp_path, benchmark):
    asked = []
    method = register_function(lambda inputs: asked.append(inputs) or ["1"])

    def run(groups):
        cases = [
            {"request": "any", "target": target, "group": group} for target, group in zip("112", groups, strict=True)
        ]
        path = write_cases(tmp_path / "c.jsonl", cases)
        simulator = "simple" if benchmark == "dialogue" else None  # the mixed users are groups themselves
        return evaluate(data, [method], benchmark, cases=path, simulator=simulator, out=tmp_path / "run")[0]

    assert "groups" not in run([None] * 3)["results"][method]
    asked.clear()
    summary = run([" easy", "easy", 7])
    metric = summary["protocol"]["headline"][0]
    groups = summary["results"][method]["groups"]
    assert {name: (one["cases"], one["metrics"][metric]["mean"]) for name, one in groups.items()} == {
        "7": (1, 0),
        "easy": (2, 1),
    }
    assert not asked


@pytest.mark.parametrize(
    ("keys", "message"), [({"group": ["a"]}, "Give one name"), ({"gruop": "a"}, "'gruop' is unknown")]
)
def test_a_group_that_would_be_dropped_is_refused(data, tmp_path, keys, message):
    with pytest.raises(RecgraphError, match=message):
        evaluate(data, ["popular"], "requests", cases=write_cases(tmp_path / "c.jsonl", [{"target": "1", **keys}]))


def test_a_groups_name_is_shown_as_text(tmp_path, capsys):
    groups = [AWKWARD, "=1+1\n\x1b[2J", None]
    folder = run_folder(tmp_path / "run", {"one": [HIT, MISS, HIT], "other": [HIT] * 3}, groups=groups)
    print_summary(reported(folder))
    out = capsys.readouterr().out
    assert "\x1b" not in out and "In none of these groups: 1 case." in out
    assert "<i>" not in (folder.path / "report.html").read_text()
    assert r"50\% \& \textless{}i" in (folder.path / "table.tex").read_text()
    assert r"a\|b\]" in (folder.path / "table.md").read_text()
    with (folder.path / "table.csv").open(newline="") as file:
        assert {row["group"] for row in csv.DictReader(file)} == {"", AWKWARD, f"'{groups[1]}"}


def test_only_the_largest_of_very_many_groups_are_reported(tmp_path, monkeypatch):
    for module in ("subsets", "summary"):
        monkeypatch.setattr(f"recgraph.eval.reports.{module}.MAX_GROUPS", 2)
    summary = summarize([run_folder(tmp_path / "run", {"one": [HIT] * 5}, groups="abbcc")])
    assert list(summary["results"]["one"]["groups"]) == ["b", "c"]
    assert summary["protocol"]["caveats"][0].startswith("Only the 2 largest of 3 groups")
