"""A run whose files are damaged is refused by name, and its reports stay."""

import shutil

import pytest

from recgraph.eval import evaluation
from recgraph.graphs import Context
from tests.damage import flip_bit

PLAN = {"benchmark": "next-item", "methods": ["popular"], "limit": 4}
DEMO = Context(data="demo", model="none")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    evaluation.invoke(PLAN | {"out": str(out := tmp_path_factory.mktemp("run"))}, context=DEMO)
    return out


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


def read_files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def edit(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


def flip_digit_after(marker):
    return lambda path: flip_bit(path, path.read_bytes().index(marker) + len(marker))


HARMS = {
    "no cases": ("cases.jsonl", edit(lambda content: b"")),
    "cases cut in a line": ("cases.jsonl", edit(lambda content: content[:-5])),
    "cases cut at a line": ("cases.jsonl", edit(lambda content: content.partition(b"\n")[0] + b"\n")),
    "other cases": ("cases.jsonl", edit(lambda content: content.replace(b'{"id":"', b'{"id":"other '))),
    "lines that are no cases": ("cases.jsonl", edit(lambda content: b"[]\n" * 4)),
    "missing cases": ("cases.jsonl", lambda path: path.unlink()),
    "a changed target": ("cases.jsonl", flip_digit_after(b'"targets":["')),
    "a changed score": ("rows.jsonl", flip_digit_after(b'"hr@10":')),
    "lines that are no rows": ("rows.jsonl", edit(lambda content: content + b"{}\n")),
    "no rows": ("rows.jsonl", edit(lambda content: b"")),
    "cut titles": ("titles.json", edit(lambda content: content[:40])),
    "a changed title": ("titles.json", flip_digit_after(b'":"')),
    "a changed seed": ("run.json", flip_digit_after(b'"seed":')),
}


@pytest.mark.parametrize("harm", HARMS)
def test_a_report_on_a_damaged_run_names_the_file_and_overwrites_nothing(run, folder, harm):
    name, damage = HARMS[harm]
    damage(folder / name)
    before = read_files(folder)
    status, _, errors = run(f"report {folder}")
    assert status and name in errors.replace("\n", "")
    assert read_files(folder) == before


def test_repeating_the_command_writes_lost_cases_rows_and_titles_again(folder):
    before = read_files(folder)
    for name in ("cases.jsonl", "rows.jsonl", "titles.json"):
        (folder / name).write_bytes(b"")
    evaluation.invoke(PLAN | {"out": str(folder)}, context=DEMO)
    after = read_files(folder)
    assert all(after[name] == before[name] for name in ("cases.jsonl", "titles.json"))
    assert after["rows.jsonl"].count(b"\n") == before["rows.jsonl"].count(b"\n")


def test_a_damaged_checksum_is_not_held_against_its_file(run, folder):
    flip_digit_after(b'"digest": "')(folder / ".rows.jsonl.checksum")
    assert run(f"report {folder}")[0] == 0
