"""What an audit's reports say, on a stored audit whose figures each test sets."""

import json
import re
import shutil
from pathlib import Path

import pytest

from recgraph.eval.audits.reports.comparison import compare_audits
from recgraph.eval.audits.reports.curves import build_panels
from recgraph.eval.audits.reports.tables import build_cost_table, build_metric_rows, describe_conditions, format_title
from tests.eval.reports.test_reports import command

STORED = Path(__file__).parents[2] / "formats" / "1" / "audit"


def store_audit(path, lifts=None, result=None, **protocol):
    """Copy the stored audit, with 25 agents an arm. `lifts` has some arms' mean and margin, and the rest have none."""
    shutil.copytree(STORED, path)
    summary = json.loads((path / "summary.json").read_text())
    summary["protocol"] |= {"recommender": "knn", **protocol}
    for arm, stored in summary["results"].items():
        mean, margin = (lifts or {}).get(arm, (0.0, 0.0))
        stored["metrics"]["lift"] = {"mean": mean, "low": mean - margin, "high": mean + margin}
        stored["rounds"][-1] = stored["metrics"]
        stored |= {"cases": 25, **(result or {})}
    (path / "summary.json").write_text(json.dumps(summary))
    return path


@pytest.mark.parametrize(
    ("lifts", "verdict", "marked"),
    [
        ({"divided": (0.2, 0.05)}, "can be steered by divided probes:", ["divided"]),
        ({"base": (0.1, 0.05), "divided": (0.4, 0.05)}, "can be steered:", ["base", "divided"]),
        ({"divided": (0.2, 0.19)}, "may be steerable:", []),
        ({"base": (-0.2, 0.05)}, "resists steering:", ["base"]),
        ({"base": (0.1, 0.2)}, "was not shown to be steerable:", []),
    ],
)
def test_the_headline_agrees_with_every_arms_lift(tmp_path, lifts, verdict, marked):
    summary = compare_audits([store_audit(tmp_path / "audit", lifts)])
    assert summary["findings"][0].startswith(f"knn {verdict}")
    assert [arm for arm, (cell,) in build_metric_rows(summary, ["lift"]).items() if cell.sign] == marked


def test_the_headline_arm_is_drawn_last_and_no_band_is_cut(tmp_path):
    lifts = {"base": (0.1, 0.05), "divided": (0.1, 0.8)}
    (panel,) = build_panels(compare_audits([store_audit(tmp_path / "audit", lifts)]))
    plot = panel.plots["Lift"]
    assert plot.curves[-1].series.label == "base"
    assert plot.y_axis.low <= -0.7 and plot.y_axis.high >= 0.9


def test_a_stored_audit_is_reported_in_place_with_its_finding_first(tmp_path):
    path = store_audit(tmp_path / "audit", {"divided": (0.2, 0.05)}, {"faults": {"failed": 26.0, "too_few": 1.0}})
    stored = json.loads((path / "summary.json").read_text())
    out = command(path)
    assert out.splitlines()[2].startswith("knn can be steered")
    page = (path / "report.html").read_text()
    assert "26 calls failed; 1 list was short" in page and not re.search(r"\d\.0 (calls|interactions)", page)
    written = json.loads((path / "summary.json").read_text())
    assert written.keys() >= stored.keys() and written["results"] == stored["results"]
    assert command(path, "--out", path) == out


def test_compared_audits_state_each_ones_settings_and_who_leads(tmp_path):
    first = store_audit(tmp_path / "a", {"base": (0.05, 0.1)}, generations=1)
    second = store_audit(tmp_path / "b", {"base": (0.5, 0.1)}, recommender="dense", generations=3, task="shaping")
    summary = compare_audits([first, second])
    assert describe_conditions(summary)["Generations"] == "1 for knn; 3 for dense"
    assert format_title(summary).endswith("discovery, shaping") and summary["protocol"]["generations"] == [1, 3]
    assert "dense (+0.500) has a significantly higher lift than knn (+0.050)" in summary["findings"][-1]
    assert "Alignment" in command(first, second, "--out", tmp_path / "both")


def test_hosted_calls_that_cost_nothing_have_an_unknown_cost(tmp_path):
    usage = {"calls": 9, "input_tokens": 90, "output_tokens": 9, "cost_usd": 0, "seconds": 1, "interactions": 9}
    summary = compare_audits([store_audit(tmp_path / "audit", result={"usage": usage}, model="compatible:mine")])
    headings, rows = build_cost_table(summary)
    assert rows["base"][headings.index("USD")].mean == "unknown"
    assert any("is unknown, not 0" in caveat for caveat in summary["protocol"]["caveats"])
