"""The files that report on a run."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

from ...core.errors import RecgraphError
from ...core.files import atomic_write
from ..store.run_folder import RunFolder
from .answers import open_case_results
from .format import Summary
from .page import render_page
from .runs import load_comparable_runs, read_catalog_titles
from .sample import CaseSample
from .spreadsheet import CaseCsvWriter
from .tables import render_latex, render_markdown
from .transcripts import format_transcripts

SUMMARY_FILE, SPREADSHEET_FILE, MARKDOWN_FILE, LATEX_FILE, PAGE_FILE = (
    "summary.json",
    "cases.csv",
    "table.md",
    "table.tex",
    "report.html",
)
TRANSCRIPTS_FILE = "transcripts.txt"


def write_reports(folders: Sequence[RunFolder], summary: Summary, out: Path) -> None:
    """`summary` is that of `folders`. Each file is replaced whole or not at all."""
    runs = load_comparable_runs(folders)
    titles = read_catalog_titles(runs)
    sample = CaseSample(summary, titles, runs[0].protocol.seed)
    with open_report_file(out / SUMMARY_FILE) as file:
        file.write(json.dumps(summary, indent=2) + "\n")
    with open_case_results(runs) as found, open_report_file(out / SPREADSHEET_FILE) as file, ExitStack() as more:
        talk = more.enter_context(open_report_file(out / TRANSCRIPTS_FILE)) if runs[0].protocol.simulator else None
        spreadsheet = CaseCsvWriter(file, found.metrics, titles)
        for case, answers in found.cases:
            scored = len(answers) == len(summary["results"])
            spreadsheet.add(case, answers, scored)
            if talk and answers:
                talk.write(format_transcripts(case, answers, titles))
            if scored:
                sample.add(case, answers)
    for name, text in (
        (MARKDOWN_FILE, render_markdown(summary)),
        (LATEX_FILE, render_latex(summary)),
        (PAGE_FILE, render_page(summary, sample.to_page_data())),
    ):
        with open_report_file(out / name) as file:
            file.write(text)


@contextmanager
def open_report_file(path: Path) -> Iterator[TextIO]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with (
            atomic_write(path) as draft,
            draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
        ):
            yield file
    except OSError as error:
        raise RecgraphError(
            f"Can't write {path}: {error.strerror}. Give --out a folder that you can write to."
        ) from error
