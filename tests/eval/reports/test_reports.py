import csv
import json
import re
import shutil
import subprocess

import pytest
import typer
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from recgraph.cli.report import report
from recgraph.core.errors import RecgraphError
from recgraph.eval.reports import sample
from recgraph.eval.reports.cost_plot import build_cost_plot
from recgraph.eval.reports.files import write_reports
from recgraph.eval.reports.summary import summarize
from recgraph.eval.reports.terminal import print_summary
from tests.eval.reports.test_summary import FAILED, HIT, MISS, SECOND, USAGE, run_folder

FILES = {"summary.json", "cases.csv", "table.md", "table.tex", "table.csv", "report.html", "qrels.trec"}
AWKWARD = r"[my_mod:a|b] 50% & <i>$x$ #1 {~^\ *"


def reported(folder):
    summary = summarize([folder], None)
    write_reports([folder], summary, folder.path)
    return summary


def spreadsheet(folder):
    with (folder.path / "cases.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def command(*arguments):
    app = typer.Typer()
    app.command()(report)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_every_report_states_the_protocol_and_what_went_wrong(tmp_path, capsys):
    fallback = {"items": HIT, "notes": ["no_history"]}
    lists = {"popular": [MISS] * 5, "agent": [HIT, fallback, MISS, FAILED, None]}
    folder = run_folder(tmp_path / "run", lists, ceiling=0.3, caveats=["It is a stand-in."])
    summary = reported(folder)
    print_summary(summary)
    files = [(folder.path / name).read_text(encoding="utf-8") for name in ("table.md", "table.tex", "report.html")]
    stated = ["leave-one-out", "uniform negatives (4 a case", "never offered", "HR@1 0.250", "ceiling is 0.300"]
    stated += ["1 failed", "in 1 a fallback order was used", "It is a stand-in.", "4 of 5 cases", "0.500"]
    for text in capsys.readouterr().out, *files:
        assert [words for words in stated if words not in text] == []
    assert json.loads((folder.path / "summary.json").read_text()) == summary


def test_a_run_with_no_scored_case_is_reported_as_such(tmp_path, capsys):
    folder = run_folder(tmp_path / "run", {"quick": [HIT, None], "slow": [None, None]})
    print_summary(reported(folder))
    assert "0 of 2 cases" in capsys.readouterr().out
    assert {path.name for path in folder.path.iterdir()} >= FILES
    assert [(row["method"], row["hr@1"], row["scored"]) for row in spreadsheet(folder)] == [("quick", "1.0", "0")]


def test_the_spreadsheet_has_a_row_for_each_case_and_method_in_order(tmp_path):
    not_on_offer = {"items": HIT, "notes": ["invalid_answer"], "metrics": {"hr@1": 0.0, "hr@2": 0.0}}
    lists = {"one": [SECOND, FAILED], "other": [MISS, not_on_offer]}
    reported(folder := run_folder(tmp_path / "run", lists, asks=[{"request": 'a "café",\nplease'}]))
    rows = spreadsheet(folder)
    assert [(row["case"], row["method"], row["rank"], row["error"]) for row in rows] == [
        ("c0", "one", "2", ""),
        ("c0", "other", "", ""),
        ("c1", "one", "", FAILED["error"]),
        ("c1", "other", "", ""),
    ]
    expected = {"request": 'a "café",\nplease', "target": '["A"]', "target_title": "Alien", "items": '["B", "A"]'}
    assert rows[0].items() >= (expected | {"mrr@2": "0.5", "cost_usd": "0.25"}).items()


def test_text_that_starts_like_a_formula_stays_text(tmp_path):
    requests = ["=1+1", "+ comedy", "-horror", "@home", " =2"]
    reported(folder := run_folder(tmp_path / "run", {"one": [HIT] * 5}, asks=[{"request": text} for text in requests]))
    assert [row["request"] for row in spreadsheet(folder)] == [f"'{text}" for text in requests]


def test_half_an_emoji_in_a_request_stops_no_report(tmp_path):
    reported(folder := run_folder(tmp_path / "run", {"one": [HIT]}, asks=[{"request": "fun \ud83d"}]))
    assert spreadsheet(folder)[0]["request"].startswith("fun ")


def test_the_terminal_shows_every_figure_whole_in_80_columns(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    label, headline = "[bold]a_long_package.of_mine:method\x1b[2J", ["hr@1", "hr@2", "ndcg@2", "mrr@2", "map@2"]
    lists = {"popular": [MISS, HIT] * 500, label: [SECOND, HIT] * 500}
    summary = summarize([run_folder(tmp_path / "run", lists, headline=headline, caveats=["Ring\a."])], None)
    print_summary(summary)
    out = capsys.readouterr().out
    for name in headline:
        assert "[{low:.4f}, {high:.4f}]".format(**summary["results"][label]["metrics"][name]) in out
        assert "[{low:+.4f}, {high:+.4f}]".format(**summary["results"][label]["differences"][name]) in out
    assert max(map(len, out.splitlines())) <= 80
    assert "[bold]" in out and not re.search("[\x1b\a…]", out)


def test_markdown_shows_an_awkward_name_as_it_is(tmp_path):
    reported(folder := run_folder(tmp_path / "run", {AWKWARD: [HIT], "other": [MISS]}))
    tokens = MarkdownIt().enable("table").parse((folder.path / "table.md").read_text(encoding="utf-8"))
    texts = ["".join(part.content for part in token.children) for token in tokens if token.type == "inline"]
    assert texts[texts.index(AWKWARD) + 1].startswith("1.000 [")


def test_latex_escapes_an_awkward_name(tmp_path):
    reported(folder := run_folder(tmp_path / "run", {AWKWARD: [HIT], "other": [MISS]}))
    escaped = r"{[}my\_mod:a\textbar{}b{]} 50\% \& \textless{}i\textgreater{}\$x\$ \#1 \{\textasciitilde{}"
    assert escaped in (folder.path / "table.tex").read_text()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex and booktabs")
@pytest.mark.parametrize("answer", [HIT, None])
def test_the_latex_table_compiles(tmp_path, answer):
    reported(folder := run_folder(tmp_path / "run", {"base": [MISS] * 9, AWKWARD: [answer] * 9}, caveats=[AWKWARD]))
    paper = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}\end{document}"
    (folder.path / "paper.tex").write_text(paper)
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=folder.path, capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout


def test_a_plot_keeps_free_methods_and_equal_scores_apart(tmp_path):
    free = {"items": HIT, "usage": USAGE | {"cost_usd": 0.0}}
    lists = {"free": [free], "also free": [free], "paid": [HIT]}
    plot = build_cost_plot(summarize([run_folder(tmp_path / "run", lists)], None), "hr@1", "cost_usd")
    first, second, paid = plot.dots
    lane_edge = plot.frame.left + plot.zero_lane_width
    assert plot.frame.left < first.point.x < second.point.x < lane_edge < paid.point.x < plot.frame.right
    assert first.name_y + 12 < second.name_y < paid.name_y - 12


@pytest.mark.parametrize(("limit", "value"), [("MAX_CASES", 20), ("MAX_BYTES", 10_000)])
def test_a_large_run_shows_a_stated_sample_and_its_failures(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(sample, limit, value)
    reported(folder := run_folder(tmp_path / "run", {"agent": [HIT] * 298 + [FAILED] * 2}))
    page = (folder.path / "report.html").read_text(encoding="utf-8")
    cases = json.loads(re.search('type="application/json">(.*?)</script>', page)[1])["cases"]
    assert len(cases) < 40 and [case["id"] for case in cases[-2:]] == ["c298", "c299"]
    assert f"sample of {len(cases) - 2} of the 300 scored cases, and 2 more in which a method failed" in page
    assert len(spreadsheet(folder)) == 300


def test_one_folder_is_reported_in_place_against_another_baseline(tmp_path):
    folder = run_folder(tmp_path / "run", {"one": [HIT], "other": [MISS]})
    summary = json.loads(command(folder.path, "--baseline", "other", "--json"))
    assert summary["results"]["one"]["differences"]["hr@1"]["mean"] == 1
    assert json.loads((folder.path / "summary.json").read_text()) == summary


def test_several_folders_are_written_only_where_asked(tmp_path):
    paths = [run_folder(tmp_path / name, {name: [HIT]}).path for name in ("one", "other")]
    assert "Paired differences from one" in command(*paths)
    with pytest.raises(RecgraphError, match="holds a run"):
        command(*paths, "--out", paths[0])
    with pytest.raises(RecgraphError, match="Can't write"):
        command(*paths, "--out", paths[0] / "run.json")
    assert not list(tmp_path.rglob("summary.json"))
    command(*paths, "--out", tmp_path / "new" / "both")
    assert {path.name for path in (tmp_path / "new" / "both").iterdir()} == FILES | {"one.trec", "other.trec"}


def test_one_case_is_exported_whole(tmp_path):
    folder = run_folder(tmp_path / "run", {"one": [HIT, SECOND], "other": [HIT, None]})
    case = json.loads(command(folder.path, "--case", "c1"))
    assert (case["history"], case["targets"], case["candidates"]) == (["E"], ["A"], ["C", "A", "D", "B"])
    assert (case["sampler"], case["seed"], case["titles"]["E"]) == ("uniform negatives", 7, "Eraserhead")
    assert {method: row["items"] for method, row in case["methods"].items()} == {"one": SECOND}
    with pytest.raises(RecgraphError, match=r"no case 'c9'.*such as 'c0', 'c1'"):
        command(folder.path, "--case", "c9")


def test_a_folder_that_holds_no_run_is_refused(tmp_path):
    with pytest.raises(RecgraphError, match="holds no run"):
        command(tmp_path)
