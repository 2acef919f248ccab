"""A summary as Markdown and as LaTeX, each with the words that must travel with the figures."""

import re
from collections.abc import Sequence

from . import legends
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
    build_group_table,
    build_headline_rows,
    build_lead_table,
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
    """Return table.tex: one `table`, which needs booktabs.

    To fit a page, intervals go under means, and many metrics go in blocks.
    """
    metrics = headline_metrics(summary)
    starts = range(0, len(metrics) or 1, _MAX_LATEX_COLUMNS)
    blocks = [metrics[start : start + _MAX_LATEX_COLUMNS] for start in starts]
    caption = " ".join([f"{format_title(summary)}.", *summary["findings"]])
    legend = _escape_latex(legends.describe_scores(summary, "Bold", "Arrows"))
    lines = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table}[t]",
        r"\centering",
        r"\footnotesize",
        r"\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{_escape_latex(caption)}}}",
        r"\smallskip",
        rf"\begin{{tabular}}{{l{'c' * len(blocks[0])}}}",
        r"\toprule",
        *_render_latex_block(summary, blocks[0]),
    ]
    for block in blocks[1:]:
        lines += [r"\midrule", *_render_latex_block(summary, block)]
    lines += [
        r"\bottomrule",
        r"\end{tabular}",
        r"\par\smallskip",
        r"\begin{minipage}{\linewidth}\footnotesize",
        legend,
    ]
    for name, text in describe_conditions(summary).items():
        lines.append(_escape_latex(f"{name}: {text.rstrip('.')}."))
    lines += map(_escape_latex, list_caveats(summary))
    lines += [r"\end{minipage}", r"\end{table}"]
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
    groups, group_rows = build_group_table(summary)
    if groups:
        add_table(f"{_escape_markdown(headings[0])} in each group", groups, group_rows)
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
    return " ".join(filter(None, [mean, _MARKDOWN_ARROWS[cell.sign], cell.interval]))


def _escape_latex(text: str) -> str:
    return replace_unprintable(text).translate(_LATEX_ESCAPES)


def _render_latex_block(summary: Summary, metrics: Sequence[str]) -> list[str]:
    headings = [_escape_latex(metric_label(name)) for name in metrics]
    lines = [_render_latex_row("Method", headings), r"\midrule"]
    for label, cells in _build_rows_with_chance(summary, metrics).items():
        lines.append(_render_latex_row(_escape_latex(label), [_render_latex_mean(cell) for cell in cells]))
        if any(cell.interval for cell in cells):
            lines.append(_render_latex_row("", [rf"{{\scriptsize {cell.interval}}}" for cell in cells]))
    return lines


def _render_latex_row(label: str, cells: Sequence[str]) -> str:
    return " & ".join([label, *cells]) + r" \\"


def _render_latex_mean(cell: Cell) -> str:
    mean = rf"\textbf{{{cell.mean}}}" if cell.best else cell.mean
    return mean + _LATEX_ARROWS[cell.sign]
