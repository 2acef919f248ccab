"""The files that report on a run."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

from ...core.errors import RecgraphError
from ...core.files import replacing
from ..store.run_folder import RunFolder
from .answers import answered
from .format import Summary
from .page import page
from .runs import catalogue_titles, comparable_runs
from .sample import Sample
from .spreadsheet import Spreadsheet
from .tables import latex, markdown
from .transcripts import transcripts

SUMMARY, SPREADSHEET, MARKDOWN, LATEX, PAGE = "summary.json", "cases.csv", "table.md", "table.tex", "report.html"
TRANSCRIPTS = "transcripts.txt"


def write_reports(folders: Sequence[RunFolder], summary: Summary, out: Path) -> None:
    """`summary` is that of `folders`. Each file is replaced whole or not at all."""
    runs = comparable_runs(folders)
    titles = catalogue_titles(runs)
    sample = Sample(summary, titles, runs[0].protocol["seed"])
    with writing(out / SUMMARY) as file:
        file.write(json.dumps(summary, indent=2) + "\n")
    with answered(runs) as found, writing(out / SPREADSHEET) as file, ExitStack() as more:
        talk = more.enter_context(writing(out / TRANSCRIPTS)) if "simulator" in summary["protocol"] else None
        spreadsheet = Spreadsheet(file, found.metrics, titles)
        for case, answers in found.cases:
            scored = len(answers) == len(summary["results"])
            spreadsheet.add(case, answers, scored)
            if talk and answers:
                talk.write(transcripts(case, answers, titles))
            if scored:
                sample.add(case, answers)
    for name, text in (MARKDOWN, markdown(summary)), (LATEX, latex(summary)), (PAGE, page(summary, sample.content())):
        with writing(out / name) as file:
            file.write(text)


@contextmanager
def writing(path: Path) -> Iterator[TextIO]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            yield file
    except OSError as error:
        raise RecgraphError(
            f"Can't write {path}: {error.strerror}. Give --out a folder that you can write to."
        ) from error
