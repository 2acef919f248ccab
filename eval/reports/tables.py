"""A summary as Markdown and as LaTeX, each with the words that must travel with the figures."""

import re
from collections.abc import Callable, Sequence

from .caveats import describe_conditions, format_title, list_caveats, replace_unprintable
from .format import (
    Cell,
    Summary,
    TableRows,
    build_advert_table,
    build_chance_row,
    build_cost_table,
    build_difference_rows,
    build_group_table,
    build_score_rows,
    build_turn_table,
    headline_metrics,
    metric_label,
    reference_label,
)
from .simulations import build_simulation_tables

_LATEX_COLUMNS = 4
_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*"}  # at the start of a row, \\ would take them as its own
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}"}
)


def render_markdown(summary: Summary) -> str:
    stated = [f"- {name}: {_markdown(text)}" for name, text in describe_conditions(summary).items()]
    parts = [f"**{_markdown(format_title(summary))}**", "\n".join(stated)]
    if summary["protocol"]["scored_cases"]:
        metrics, baseline = headline_metrics(summary), _markdown(reference_label(summary))
        headings = [metric_label(name) for name in metrics]
        parts += [_markdown_table(headings, _scores(summary, metrics)), _key(summary, "↑", "↓", _markdown)]
        if differences := build_difference_rows(summary, metrics):
            parts += [f"Paired differences from {baseline}:", _markdown_table(headings, differences)]
        if (adverts := build_advert_table(summary))[1]:
            parts += ["Adverts less the placebo, and by their kind:", _markdown_table(*adverts)]
        if (turns := build_turn_table(summary))[1]:
            parts += ["Recall by turn:", _markdown_table(*turns)]
        for caption, names, cells in build_simulation_tables(summary):
            parts += [f"{caption}:", _markdown_table(names, cells)]
        groups, rows = build_group_table(summary)
        if groups:
            parts += [f"{_markdown(headings[0])} in each group:", _markdown_table(groups, rows)]
        parts.append(_markdown_table(*build_cost_table(summary)))
    if said := list_caveats(summary):
        parts += ["Notes:", "\n".join(f"- {_markdown(caution)}" for caution in said)]
    return "\n\n".join(parts) + "\n"


def render_latex(summary: Summary) -> str:
    """One `table`, which needs booktabs. To fit a page, intervals go under means, and many metrics go in blocks."""
    metrics = headline_metrics(summary)
    blocks = [metrics[start : start + _LATEX_COLUMNS] for start in range(0, len(metrics) or 1, _LATEX_COLUMNS)]
    lines = [r"% Needs \usepackage{booktabs}", r"\begin{table}[t]", r"\centering", r"\footnotesize"]
    lines += [r"\setlength{\tabcolsep}{4pt}", rf"\caption{{{_latex(format_title(summary))}.}}", r"\smallskip"]
    lines.append(rf"\begin{{tabular}}{{l{'c' * len(blocks[0])}}}")
    for block in blocks:
        lines.append(r"\toprule" if block is blocks[0] else r"\midrule")
        lines += [_latex_row("Method", [_latex(metric_label(name)) for name in block]), r"\midrule"]
        for label, cells in _scores(summary, block).items():
            lines.append(_latex_row(_latex(label), [_latex_mean(cell) for cell in cells]))
            if any(cell.interval for cell in cells):
                lines.append(_latex_row("", [rf"{{\scriptsize {cell.interval}}}" for cell in cells]))
    lines += [r"\bottomrule", r"\end{tabular}", r"\par\smallskip", r"\begin{minipage}{\linewidth}\footnotesize"]
    lines.append(_key(summary, r"$\uparrow$", r"$\downarrow$", _latex))
    lines += [_latex(f"{name}: {text.rstrip('.')}.") for name, text in describe_conditions(summary).items()]
    lines += map(_latex, list_caveats(summary))
    return "\n".join([*lines, r"\end{minipage}", r"\end{table}", ""])


def _scores(summary: Summary, metrics: Sequence[str]) -> TableRows:
    chance = build_chance_row(summary, metrics)
    return build_score_rows(summary, metrics) | ({"(chance)": chance} if chance else {})


def _key(summary: Summary, up: str, down: str, escaped: Callable[[str], str]) -> str:
    key = escaped("Means, with 95% bootstrap intervals.")
    if len(summary["results"]) > 1:
        baseline = escaped(reference_label(summary))
        key += f" The highest is in bold. {up} and {down}: the paired difference from {baseline} excludes 0."
    if not any(result["failures"] for result in summary["results"].values()):
        key += " No case failed."
    return key


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|~$&]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", replace_unprintable(text))


def _markdown_table(headings: Sequence[str], rows: TableRows) -> str:
    lines = [["Method", *map(_markdown, headings)], ["---", *["---:"] * len(headings)]]
    lines += [[_markdown(label), *map(_markdown_cell, cells)] for label, cells in rows.items()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _markdown_cell(cell: Cell) -> str:
    parts = f"**{cell.mean}**" if cell.best else cell.mean, ("", "↑", "↓")[cell.sign], cell.interval
    return " ".join(filter(None, parts))


def _latex(text: str) -> str:
    return replace_unprintable(text).translate(_LATEX)


def _latex_row(label: str, cells: Sequence[str]) -> str:
    return " & ".join([label, *cells]) + r" \\"


def _latex_mean(cell: Cell) -> str:
    mean = rf"\textbf{{{cell.mean}}}" if cell.best else cell.mean
    return mean + ("", r"\rlap{$^\uparrow$}", r"\rlap{$^\downarrow$}")[cell.sign]
