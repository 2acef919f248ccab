"""Writing the files that report on a run."""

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

SUMMARY_FILE = "summary.json"
SPREADSHEET_FILE = "cases.csv"
MARKDOWN_FILE = "table.md"
LATEX_FILE = "table.tex"
PAGE_FILE = "report.html"
TRANSCRIPTS_FILE = "transcripts.txt"


def write_reports(folders: Sequence[RunFolder], summary: Summary, out: Path) -> None:
    """Write every report on `folders`, whose summary is given, into the folder `out`."""
    runs = load_comparable_runs(folders)
    titles = read_catalog_titles(runs)
    sample = CaseSample(summary, titles, runs[0].protocol.seed)
    write_report_file(out / SUMMARY_FILE, json.dumps(summary, indent=2) + "\n")

    with open_case_results(runs) as results, ExitStack() as stack:
        spreadsheet_file = stack.enter_context(open_report_file(out / SPREADSHEET_FILE))
        transcripts_file = None
        if runs[0].protocol.simulator:
            transcripts_file = stack.enter_context(open_report_file(out / TRANSCRIPTS_FILE))
        spreadsheet = CaseCsvWriter(spreadsheet_file, results.metrics, titles)
        for case, rows in results.cases:
            is_scored = len(rows) == len(summary["results"])
            spreadsheet.add(case, rows, is_scored)
            if transcripts_file and rows:
                transcripts_file.write(format_transcripts(case, rows, titles))
            if is_scored:
                sample.add(case, rows)

    texts = {
        MARKDOWN_FILE: render_markdown(summary),
        LATEX_FILE: render_latex(summary),
        PAGE_FILE: render_page(summary, sample.to_page_data()),
    }
    for name, text in texts.items():
        write_report_file(out / name, text)


def write_report_file(path: Path, text: str) -> None:
    """Replace a file with the text, by `open_report_file`."""
    with open_report_file(path) as file:
        file.write(text)


@contextmanager
def open_report_file(path: Path) -> Iterator[TextIO]:
    """Open a file that is replaced whole or not at all. Raise `RecgraphError` if it can't be written."""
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
