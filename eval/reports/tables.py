"""A summary as Markdown and as LaTeX, each with the words that must travel with the figures."""

import re
from collections.abc import Sequence

from . import legends
from .breakdown import list_breakdowns
from .caveats import describe_conditions, format_title, list_caveats
from .findings import list_contested_metrics
from .format import (
    Cell,
    Summary,
    TableRows,
    build_advert_table,
    build_chance_row,
    build_cost_table,
    build_difference_rows,
    build_headline_rows,
    build_lead_table,
    build_seed_table,
    build_turn_table,
    headline_metrics,
    metric_label,
    reference_label,
    replace_unprintable,
)
from .measures import define_measures
from .simulations import build_simulation_tables

# An underscore inside a word is no markup.
_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]<>|~$&]|(?<![^\W_])_|_(?![^\W_])")
_MARKDOWN_ARROWS = {0: "", 1: "↑", -1: "↓"}
_LATEX_ARROWS = {0: "", 1: r"\rlap{$^\uparrow$}", -1: r"\rlap{$^\downarrow$}"}
_MAX_LATEX_COLUMNS = 4
_MAX_LATEX_SUBSETS = 3
"""Their headings are wider than a metric's."""
_LATEX_ESCAPES = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*"}  # at the start of a row, \\ would take them as its own
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "|": r"\textbar{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "±": r"$\pm$",
    }
)


def render_markdown(summary: Summary) -> str:
    """Return table.md: the findings, the conditions, the tables and the caveats."""
    conditions = [f"- {name}: {_escape_markdown(text)}" for name, text in describe_conditions(summary).items()]
    findings = map(_escape_markdown, summary["findings"])
    paragraphs = [f"**{_escape_markdown(format_title(summary))}**", *findings, "\n".join(conditions)]
    if summary["protocol"]["scored_cases"]:
        paragraphs += _render_markdown_tables(summary)
    if caveats := list_caveats(summary):
        paragraphs += ["Notes:", "\n".join(f"- {_escape_markdown(caveat)}" for caveat in caveats)]
    return "\n\n".join(paragraphs) + "\n"


def render_latex(summary: Summary) -> str:
    """Return table.tex, which needs booktabs: a `table` of the scores, one by slice and one by group."""
    metrics = headline_metrics(summary)
    title = format_title(summary)
    notes = [legends.describe_scores(summary, "Bold", "Arrows")]
    notes += [f"{name}: {text.rstrip('.')}." for name, text in describe_conditions(summary).items()]
    notes += list_caveats(summary)
    headings = [metric_label(name) for name in metrics]
    caption = " ".join([f"{title}.", *summary["findings"]])
    lines = [r"% Needs \usepackage{booktabs}"]
    lines += _render_latex_table(caption, headings, _build_rows_with_chance(summary, metrics), notes)
    for breakdown in list_breakdowns(summary):
        notes = ["Means, with 95% intervals.", *legends.describe_spread(summary), *breakdown.list_notes(summary)]
        headings, rows = breakdown.build_table(summary)
        caption = f"{title}. {breakdown.format_caption(summary)}."
        lines += ["", *_render_latex_table(caption, headings, rows, notes, _MAX_LATEX_SUBSETS)]
    return "\n".join(lines) + "\n"


def _build_rows_with_chance(summary: Summary, metrics: Sequence[str]) -> TableRows:
    rows = build_headline_rows(summary, metrics)
    if chance := build_chance_row(summary, metrics):
        rows["(chance)"] = chance
    return rows


def _escape_markdown(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", replace_unprintable(text))


def _render_markdown_tables(summary: Summary) -> list[str]:
    """Return the paragraphs of every table that has rows."""
    metrics = headline_metrics(summary)
    headings = [metric_label(name) for name in metrics]
    paragraphs = [
        _render_markdown_table(headings, _build_rows_with_chance(summary, metrics)),
        _escape_markdown(legends.describe_scores(summary, "Bold", "↑ and ↓")),
    ]

    def add_table(caption: str, headings: Sequence[str], rows: TableRows) -> None:
        if rows:
            paragraphs.extend([f"{caption}:", _render_markdown_table(headings, rows)])

    for metric in list_contested_metrics(summary)[:1]:
        add_table(_escape_markdown(legends.format_lead_caption(summary, metric)), *build_lead_table(summary, metric))
        paragraphs.append(legends.describe_correction(summary, metric))
    baseline = _escape_markdown(reference_label(summary))
    marks = "(↑ and ↓: significant after the correction)"
    add_table(f"Paired differences from {baseline} {marks}", headings, build_difference_rows(summary, metrics))
    add_table(f"Adverts less the placebo, and by their kind {marks}", *build_advert_table(summary))
    marks = f"(↑ and ↓: significantly different from {baseline})"
    add_table(f"Recall by turn {marks}", *build_turn_table(summary))
    for caption, table_headings, rows in build_simulation_tables(summary):
        add_table(f"{caption} {marks}", table_headings, rows)
    add_table(f"{_escape_markdown(headings[0])} with each seed", *build_seed_table(summary))
    for breakdown in list_breakdowns(summary):
        add_table(_escape_markdown(breakdown.format_caption(summary)), *breakdown.build_table(summary))
        if notes := breakdown.list_notes(summary):
            paragraphs.append("\n".join(f"- {_escape_markdown(sentence)}" for sentence in notes))
    paragraphs.append(_render_markdown_table(*build_cost_table(summary)))
    if definitions := define_measures(summary, metrics):
        lines = [f"- {_escape_markdown(f'{name}: {text}')}" for name, text in definitions.items()]
        paragraphs += ["Measures:", "\n".join(lines)]
    return paragraphs


def _render_markdown_table(headings: Sequence[str], rows: TableRows) -> str:
    lines = [
        ["Method", *map(_escape_markdown, headings)],
        ["---", *["---:"] * len(headings)],
    ]
    for label, cells in rows.items():
        lines.append([_escape_markdown(label), *map(_render_markdown_cell, cells)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _render_markdown_cell(cell: Cell) -> str:
    mean = f"**{cell.mean}**" if cell.best else cell.mean
    spread = cell.spread and f"±{cell.spread}"
    return " ".join(filter(None, [mean, spread, _MARKDOWN_ARROWS[cell.sign], cell.interval]))


def _escape_latex(text: str) -> str:
    return replace_unprintable(text).translate(_LATEX_ESCAPES)


def _render_latex_table(
    caption: str, headings: Sequence[str], rows: TableRows, notes: Sequence[str], max_columns: int = _MAX_LATEX_COLUMNS
) -> list[str]:
    """Return the lines of one `table`. To fit a page, intervals go under means, and many columns go in blocks."""
    lines = [
        r"\begin{table}[t]",
        r"\centering",
        r"\footnotesize",
        r"\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{_escape_latex(caption)}}}",
        r"\smallskip",
        rf"\begin{{tabular}}{{l{'c' * min(len(headings), max_columns)}}}",
    ]
    for start in range(0, len(headings) or 1, max_columns):
        block = slice(start, start + max_columns)
        lines.append(r"\midrule" if start else r"\toprule")
        lines += _render_latex_block(headings[block], {label: cells[block] for label, cells in rows.items()})
    return [
        *lines,
        r"\bottomrule",
        r"\end{tabular}",
        r"\par\smallskip",
        r"\begin{minipage}{\linewidth}\footnotesize",
        *map(_escape_latex, notes),
        r"\end{minipage}",
        r"\end{table}",
    ]


def _render_latex_block(headings: Sequence[str], rows: TableRows) -> list[str]:
    lines = [_render_latex_row("Method", [_escape_latex(heading) for heading in headings]), r"\midrule"]
    for label, cells in rows.items():
        lines.append(_render_latex_row(_escape_latex(label), [_render_latex_mean(cell) for cell in cells]))
        if any(cell.interval for cell in cells):
            lines.append(_render_latex_row("", [rf"{{\scriptsize {cell.interval}}}" for cell in cells]))
    return lines


def _render_latex_row(label: str, cells: Sequence[str]) -> str:
    return " & ".join([label, *cells]) + r" \\"


def _render_latex_mean(cell: Cell) -> str:
    mean = rf"\textbf{{{cell.mean}}}" if cell.best else cell.mean
    if cell.spread:
        mean += rf"{{\scriptsize$\,\pm${cell.spread}}}"
    return mean + _LATEX_ARROWS[cell.sign]
