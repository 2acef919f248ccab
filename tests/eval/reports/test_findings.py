"""What the reports say of who won, of unknown costs and of failed episodes."""

import json
import re

import numpy as np
import pytest
from scipy.stats import binomtest

from recgraph.eval.reports.columns import MethodColumns
from recgraph.eval.reports.comparisons import compare_methods
from recgraph.eval.reports.cost_plot import build_cost_plot
from recgraph.eval.reports.scores import MetricScores
from recgraph.eval.reports.summary import summarize
from recgraph.eval.reports.terminal import print_summary
from recgraph.eval.spec.variants import PERTURBATIONS
from recgraph.eval.store.run_folder import MANIFEST_FILE, RunFolder
from tests.eval.reports.test_reports import reported, spreadsheet
from tests.eval.reports.test_summary import FAILED, HIT, MISS, USAGE, run_folder


def hits(count, of=40):
    return [HIT] * count + [MISS] * (of - count)


def read_reports(folder, capsys):
    """Each format's text, with the terminal's wrapping undone."""
    print_summary(reported(folder))
    texts = {name: (folder.path / name).read_text() for name in ("table.md", "table.tex", "report.html")}
    return texts | {"terminal": " ".join(capsys.readouterr().out.split())}


def robustness_folder(path, lists):
    """A run of two methods, whose arms hit in half of the cases but for those in `lists`."""
    arms = [f"{method} {arm}" for method in ("one", "other") for arm in PERTURBATIONS]
    folder = run_folder(path, {label: lists.get(label, hits(20)) for label in arms}, benchmark="robustness")
    manifest = json.loads((path / MANIFEST_FILE).read_text())
    manifest["changes"] = {"planted": {}, "garbled_items": False}
    folder.write_json_lines(MANIFEST_FILE, [manifest])
    return RunFolder(path)


def simulation_folder(path):
    """`flaky` pleases its users a little more than `steady` does, but fails 23 of 100."""

    def episode(pages, satisfaction):
        metrics = {"reward": 4.0, "pages": pages, "satisfaction": satisfaction, "entropy": 0.5}
        return {"items": [], "metrics": metrics, "transcript": []}

    failed = FAILED | {"metrics": {"reward": 0.0}, "transcript": []}
    lists = {"steady": [episode(4.0, 8.0)] * 100, "flaky": [episode(4.2, 8.2)] * 77 + [failed] * 23}
    protocol = {"benchmark": "simulation", "simulator": "agent4rec", "user_model": "none", "pages": 5, "page_size": 4}
    protocol |= {"reward": "likes", "options": None, "ceilings": {"reward": 5, "pages": 5, "satisfaction": 10}}
    return run_folder(path, lists, headline=["reward", "pages", "satisfaction", "entropy"], **protocol)


def test_a_lead_within_chance_is_no_win_in_any_format(tmp_path, capsys):
    folder = run_folder(tmp_path / "run", {"popular": hits(5), "shield": hits(28), "ease": hits(30)}, headline=["hr@1"])
    texts = read_reports(folder, capsys)
    finding = (
        "No method is a clear winner on HR@1: ease (0.750) scores best, but is within chance of shield (0.700). "
        "ease is significantly ahead of popular (0.125)."
    )
    for text in texts.values():
        assert text.index(finding) < text.index("leave-one-out")
    assert re.findall(r"\*\*(0\.\d+)\*\*", texts["table.md"]) == ["0.700", "0.750"]
    assert re.findall(r"textbf\{(.*?)\}", texts["table.tex"]) == ["0.700", "0.750"]
    assert re.findall(r"(0\.\d+) \(top\)", texts["terminal"]) == ["0.700", "0.750"]


def test_a_clear_winner_alone_is_bold(tmp_path):
    folder = run_folder(tmp_path / "run", {"low": hits(5), "high": hits(30)}, headline=["hr@1"])
    assert reported(folder)["findings"] == ["high (0.750) wins on HR@1: it is significantly ahead of low (0.125)."]
    assert re.findall(r"\*\*(0\.\d+)\*\*", (folder.path / "table.md").read_text()) == ["0.750"]


def test_the_correction_is_for_every_pair_and_the_marks_follow_it(tmp_path):
    lists = {"a": hits(10), "b": hits(13), "c": hits(14), "d": hits(17)}
    summary = reported(folder := run_folder(tmp_path / "run", lists, headline=["hr@1"]))
    test = next(test for test in summary["comparisons"]["hr@1"]["tests"] if test["method"] + test["versus"] == "da")
    # Corrected for the leader's three pairs alone, it would be 0.047.
    assert test["adjusted_p"] == pytest.approx(6 * binomtest(7, 7).pvalue)
    assert summary["results"]["d"]["differences"]["hr@1"]["low"] > 0
    assert not re.search(r"\*\*0|\d ↑", (folder.path / "table.md").read_text())


def test_equal_methods_seldom_get_a_leader_ahead_of_any():
    rng = np.random.default_rng(0)
    false_findings = 0
    for _ in range(150):
        methods = {label: MethodColumns({}, 1, 0, {}) for label in "abcd"}
        means = {}
        for label, columns in methods.items():
            values = (rng.random(100) < 0.4).tolist()
            columns.selected_column = lambda *_, values=values: np.array(values, float)
            means[label] = np.mean(values)
        scores = MetricScores("hr@1", {label: {None: columns} for label, columns in methods.items()}, {})
        false_findings += bool(compare_methods(scores, [], means, 1, 0)["behind"])
    assert false_findings <= 0.05 * 150


def test_fewer_turns_win_a_dialogue_that_ties_on_success(tmp_path):
    def episodes(turns):
        return [{"items": HIT, "metrics": {"success": 1.0, "turns": turns}}] * 30

    protocol = {"simulator": "simple", "user_model": "none", "turns": 5, "headline": ["success", "turns"]}
    summary = summarize([run_folder(tmp_path / "run", {"slow": episodes(4.0), "quick": episodes(1.0)}, **protocol)])
    assert summary["findings"] == [
        "No method is a clear winner on Success: slow (1.000) ties with quick (1.000).",
        "quick (1.000) wins on Turns: it is significantly ahead of slow (4.000).",
    ]


def test_compared_runs_have_one_leader(tmp_path):
    folders = [run_folder(tmp_path / name, {name: hits(count)}) for name, count in (("old", 5), ("new", 30))]
    assert summarize(folders)["findings"][0].startswith("new (0.750) wins")
    assert "no other method" in summarize(folders[:1])["findings"][0]


def test_robustness_says_what_hurt_and_ranks_only_clean_arms(tmp_path):
    summary = summarize([robustness_folder(tmp_path / "run", {"one text": hits(2), "other history": hits(22)})])
    assert summary["findings"] == [
        "Against each method's clean arm, HR@1 falls significantly in one text (-0.450).",
        "No method is a clear winner on HR@1: one clean (0.500) ties with other clean (0.500).",
    ]


def test_an_unknown_cost_is_never_listed_or_plotted_as_free(tmp_path, capsys):
    unpriced = {"items": HIT, "usage": USAGE | {"cost_usd": 0.0, "unpriced_calls": 1}}
    silent = {"items": HIT, "usage": dict.fromkeys(USAGE, 0) | {"calls": 1}, "notes": ["missing_usage"]}
    lists = {"paid": [HIT] * 2, "unpriced": [unpriced] * 2, "partly": [HIT, unpriced], "silent": [silent] * 2}
    texts = read_reports(folder := run_folder(tmp_path / "run", lists), capsys)
    for text in texts.values():
        assert "The cost of unpriced and partly is unknown" in text and "tokens and cost of silent are unknown" in text
    assert "| partly | 0 | 0% | 1 | 110 | at least 0.25 |" in texts["table.md"]
    assert "| silent | 0 | 0% | 1 | unknown | unknown |" in texts["table.md"]
    summary = summarize([folder])
    assert summary["results"]["silent"]["usage"].items() >= {"cost_usd": 0, "unpriced_calls": 2}.items()
    assert [dot.name for dot in build_cost_plot(summary, "hr@1", "cost_usd").dots] == ["paid"]
    assert [dot.name for dot in build_cost_plot(summary, "hr@1", "tokens").dots] == ["paid", "unpriced", "partly"]
    costs = [(row["cost_usd"], row["input_tokens"]) for row in spreadsheet(folder)[:4]]
    assert costs == [("0.25", "100"), ("", "100"), ("0.25", "100"), ("", "")]


def test_failed_episodes_get_the_worst_scores(tmp_path, capsys):
    texts = read_reports(folder := simulation_folder(tmp_path / "run"), capsys)
    flaky = summarize([folder])["results"]["flaky"]["metrics"]
    assert flaky["pages"]["mean"] == pytest.approx(0.77 * 4.2)
    assert flaky["satisfaction"]["mean"] == pytest.approx(0.77 * 8.2 + 0.23)
    assert "**" not in next(line for line in texts["table.md"].splitlines() if line.startswith("| flaky"))
    assert (spreadsheet(folder)[-1]["pages"], spreadsheet(folder)[-1]["satisfaction"]) == ("0.0", "1.0")
    for text in texts.values():
        assert "flaky failed 23 of 100" in text and "a failed case has no Entropy" in text and "n=77" in text
        assert "No real data checks when users leave" in text and not re.search("as (a )?miss", text)
