"""The scores on each slice and each group of the cases, as the tables that every report shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from .format import Summary, TableRows, build_cell, format_count, headline_metrics, metric_label

MIN_CASES = 30
"""Fewer cases are called too few."""


@dataclass(frozen=True)
class SubsetScores:
    """The figures of one slice or group."""

    name: str
    case_count: int
    results: Mapping[str, Mapping[str, Any]]
    """By label, a method's `metrics`, and its `differences` unless it is the baseline."""
    definition: str = ""

    @property
    def heading(self) -> str:
        """Its name with its size, such as "cold-items (n=12, too few)"."""
        warning = ", too few" if self.case_count < MIN_CASES else ""
        return f"{self.name} (n={self.case_count:,}{warning})"

    def build_rows(self, summary: Summary, metrics: Sequence[str]) -> TableRows:
        """Return each method's scores. Slices and groups are not tested, so none is best."""
        return {
            label: [build_cell(summary, result["metrics"].get(name)) for name in metrics]
            for label, result in self.results.items()
        }

    def build_difference_rows(self, summary: Summary, metrics: Sequence[str]) -> TableRows:
        """Return the paired differences of each method but the baseline."""
        return {
            label: [build_cell(summary, result["differences"].get(name), "+") for name in metrics]
            for label, result in self.results.items()
            if "differences" in result
        }


@dataclass(frozen=True)
class Breakdown:
    """All the slices, or all the groups."""

    kind: Literal["slice", "group"]
    subsets: list[SubsetScores]

    def format_caption(self, summary: Summary) -> str:
        """Return the caption of `build_table`."""
        return f"{metric_label(headline_metrics(summary)[0])} in each {self.kind}"

    def build_table(self, summary: Summary) -> tuple[list[str], TableRows]:
        """Return headings and rows of the first headline metric, with a column for each subset that has cases."""
        headings = []
        rows: TableRows = {}
        for subset in self.subsets:
            if subset.case_count:
                headings.append(subset.heading)
                for label, cells in subset.build_rows(summary, headline_metrics(summary)[:1]).items():
                    rows.setdefault(label, []).extend(cells)
        return headings, rows

    def list_notes(self, summary: Summary) -> list[str]:
        """Return what each slice is, and say which subsets are empty or too small."""
        scored_count = summary["protocol"]["scored_cases"]
        notes = []
        for subset in self.subsets:
            if subset.definition:
                size = _describe_size(subset.case_count, scored_count)
                notes.append(f"{subset.name} ({size}): {subset.definition}.")
        if self.kind == "group" and (left_out := scored_count - sum(subset.case_count for subset in self.subsets)):
            notes.append(f"In none of these groups: {format_count(left_out, 'case')}.")
        if any(0 < subset.case_count < MIN_CASES for subset in self.subsets):
            notes.append(f"Too few: under {MIN_CASES} cases, which can hardly tell methods apart.")
        return notes


def list_breakdowns(summary: Summary) -> list[Breakdown]:
    """Return the slices and then the groups, as far as the run has any."""
    if not headline_metrics(summary):
        return []
    slices = [
        SubsetScores(name, entry["cases"], entry["results"], entry["definition"])
        for name, entry in summary.get("slices", {}).items()
    ]
    results = summary["results"]
    groups = []
    for name, entry in results[summary["protocol"]["baseline"]].get("groups", {}).items():
        group_results = {label: result["groups"][name] for label, result in results.items()}
        groups.append(SubsetScores(name, entry["cases"], group_results))
    breakdowns = [Breakdown("slice", slices), Breakdown("group", groups)]
    return [breakdown for breakdown in breakdowns if breakdown.subsets]


def _describe_size(case_count: int, scored_count: int) -> str:
    if not case_count:
        return "empty: it has no case"
    if case_count == scored_count:
        return "every case is in it"
    return format_count(case_count, "case")
