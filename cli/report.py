"""`recgraph report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..core.errors import RecgraphError
from .options import JsonOption
from .output import print_json, print_text


def report(
    paths: Annotated[list[Path], Argument(metavar="DIR...", help="Folders that `eval`, `simulate` or `audit` wrote.")],
    baseline: Annotated[str | None, Option(metavar="METHOD", help="Compare the others with this method.")] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write the files here. [default: a single run's or audit's own folder]")
    ] = None,
    case: Annotated[str | None, Option(metavar="ID", help="Print this one case whole, as JSON.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Report on a run again, or compare runs on the same cases, or audits with the same target."""
    if case is not None and (out is not None or baseline is not None):
        raise RecgraphError("--case only prints one case. Leave out --out and --baseline.")
    paths = [path.expanduser() for path in paths]
    out = out and out.expanduser()
    if not any((path / "audit.json").exists() for path in paths):
        _report_runs(paths, baseline, out, case, as_json)
    elif case is not None or baseline is not None:
        raise RecgraphError("An audit has no cases or baseline. Leave out --case and --baseline.")
    else:
        _report_audits(paths, out, as_json)


def _report_runs(paths: list[Path], baseline: str | None, out: Path | None, case: str | None, as_json: bool) -> None:
    from ..eval.reports.answers import read_case_details
    from ..eval.reports.files import PAGE_FILE, write_reports
    from ..eval.reports.runs import load_comparable_runs
    from ..eval.reports.summary import summarize
    from ..eval.reports.terminal import print_summary
    from ..eval.store.run_folder import MANIFEST_FILE, RunFolder

    runs = load_comparable_runs([RunFolder(path) for path in paths])
    if case is not None:
        print_json(read_case_details(runs, case))
        return
    folders = [run.folder for run in runs]
    is_single_run = len(folders) == 1
    if out is None and is_single_run:
        out = folders[0].path
    if out is not None and (out / MANIFEST_FILE).exists() and not (is_single_run and folders[0].path.samefile(out)):
        raise _overwrite_error(out)
    summary = summarize(folders, baseline)
    if out is not None:
        write_reports(folders, summary, out)
    if as_json:
        print_json(summary)
    else:
        print_summary(summary)
    if out is not None:
        print_text(f"Report: {out / PAGE_FILE}", err=True)


def _report_audits(paths: list[Path], out: Path | None, as_json: bool) -> None:
    from ..eval.audits.folder import MANIFEST_FILE as AUDIT_MANIFEST
    from ..eval.audits.reports.comparison import compare_audits
    from ..eval.audits.reports.files import PAGE_FILE, print_summary, write_reports
    from ..eval.store.run_folder import MANIFEST_FILE as RUN_MANIFEST

    summary = compare_audits(paths)
    is_single_audit = len({path.resolve() for path in paths}) == 1
    if out is None and is_single_audit:
        out = paths[0]
    is_in_use = out is not None and any((out / name).exists() for name in (AUDIT_MANIFEST, RUN_MANIFEST))
    if out is not None and is_in_use and not (is_single_audit and paths[0].samefile(out)):
        raise _overwrite_error(out)
    if out is not None:
        write_reports(summary, out)
    if as_json:
        print_json(summary)
    else:
        print_summary(summary)
    if out is not None:
        print_text(f"Report: {out / PAGE_FILE}", err=True)


def _overwrite_error(out: Path) -> RecgraphError:
    return RecgraphError(f"{out} holds a run, whose own reports would be overwritten. Give --out another folder.")
