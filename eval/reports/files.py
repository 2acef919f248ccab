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
from .runs import list_table_rows, load_comparable_runs, read_catalog_titles
from .sample import CaseSample
from .spreadsheet import CaseCsvWriter, render_table_csv
from .tables import render_latex, render_markdown
from .transcripts import format_transcripts
from .trec import QRELS_FILE, TrecWriter, choose_file_names

SUMMARY_FILE = "summary.json"
SPREADSHEET_FILE = "cases.csv"
TABLE_CSV_FILE = "table.csv"
MARKDOWN_FILE = "table.md"
LATEX_FILE = "table.tex"
PAGE_FILE = "report.html"
TRANSCRIPTS_FILE = "transcripts.txt"


def write_reports(folders: Sequence[RunFolder], summary: Summary, out: Path) -> None:
    """Write every report on `folders`, whose summary is given, into the folder `out`."""
    runs = load_comparable_runs(folders)
    titles = read_catalog_titles(runs)
    table_rows = list_table_rows(runs)
    names = [name for run in runs for name in run.labels.values()]
    sample = CaseSample(summary, table_rows, titles, runs[0].protocol.seed)
    write_report_file(out / SUMMARY_FILE, json.dumps(summary, indent=2) + "\n")

    with open_case_results(runs) as results, ExitStack() as stack:
        spreadsheet_file = stack.enter_context(open_report_file(out / SPREADSHEET_FILE))
        transcripts_file = None
        if runs[0].protocol.simulator:
            transcripts_file = stack.enter_context(open_report_file(out / TRANSCRIPTS_FILE))
        spreadsheet = CaseCsvWriter(spreadsheet_file, results.metrics, table_rows, titles)
        trec = None
        if runs[0].folder.manifest.task == "ranking":
            qrels_file = stack.enter_context(open_report_file(out / QRELS_FILE))
            run_files = {
                name: stack.enter_context(open_report_file(out / file_name))
                for name, file_name in choose_file_names(names).items()
            }
            trec = TrecWriter(qrels_file, run_files, max(runs[0].protocol.cutoffs), titles)
        for case, rows in results.cases:
            is_scored = len(rows) == len(names)
            spreadsheet.add(case, rows, is_scored)
            if transcripts_file and rows:
                transcripts_file.write(format_transcripts(case, rows, titles))
            if is_scored:
                sample.add(case, rows)
            if is_scored and trec:
                trec.add(case, rows)

    texts = {
        TABLE_CSV_FILE: render_table_csv(summary),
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
