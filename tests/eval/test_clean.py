import json
import os
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

from recgraph.cli.app import app
from recgraph.core.leases import list_in_use, mark_in_use
from recgraph.eval import clean
from recgraph.graphs import Context, import_data, restore_data, shield
from recgraph.graphs.api.policy import set_policy
from recgraph.recsys.catalog import catalog
from recgraph.serve.deployment import Deployment

SPLIT = "splits/0123456789abcdef"
RUN = "runs/next-item-0123abcd-1"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A home of this test's own."""
    monkeypatch.setenv("RECGRAPH_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("{}")


def make_old(folder):
    for path in folder.rglob("*"):
        os.utime(path, (time.time() - 40 * 86_400,) * 2)


def list_indexes(folder):
    return set(folder.glob("indexes/*.safetensors"))


def make_tables(version):
    items = pl.DataFrame({"id": ["1", "2", "3"], "title": ["Tea", "Teapot", f"Mug {version}"]})
    return items, pl.DataFrame({"user": ["a", "a", "b", "b"], "item": ["1", "2", "3", str(version + 1)]})


def use(data):
    shield.invoke({"request": "a hot drink", "liked": ["1"]}, context=Context(data=str(data)))


def use_folder(path, version):
    path.mkdir()
    for name, table in zip(("items", "interactions"), make_tables(version), strict=True):
        table.write_csv(path / f"{name}.csv")
    use(path)


def test_old_splits_and_runs_go_and_what_a_user_stored_stays(folder):
    stored = ["models/a/sasrec.safetensors", "runs/my-out/run.json", "audits/0123abcd-1/audit.json", "memory.sqlite"]
    stored += ["indexes/mine.safetensors", "runs/notes-0123abcd-1/notes.txt", "splits/mine/items.csv"]
    write(folder, f"{SPLIT}/dataset.json", f"{RUN}/run.json", *stored)
    make_old(folder)
    assert [removal["path"] for removal in clean()["removed"]] == [str(folder / SPLIT), str(folder / RUN)]
    assert {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()} == set(stored)


def test_a_dry_run_lists_what_would_go_and_removes_nothing(folder):
    write(folder, f"{RUN}/run.json")
    report = json.loads(CliRunner().invoke(app, ["clean", "--dry-run", "--older-than", "0", "--json"]).stdout)
    assert report["removed"] == clean(0)["removed"] == [{"kind": "run", "path": str(folder / RUN), "bytes": 2}]


def test_a_run_is_as_young_as_its_last_row(folder):
    write(folder, f"{RUN}/run.json", f"{RUN}/rows.jsonl")
    make_old(folder)
    write(folder, f"{RUN}/rows.jsonl")
    assert clean()["removed"] == []


def test_the_current_and_the_kept_version_keep_their_indexes(folder):
    indexes = []
    for version in range(3):
        before = list_indexes(folder)
        import_data("shop", *make_tables(version))
        use("shop")
        indexes.append(list_indexes(folder) - before)
    assert clean(0)["removed"]
    assert list_indexes(folder) == indexes[1] | indexes[2]
    restore_data("shop")
    use("shop")
    assert list_indexes(folder) == indexes[1] | indexes[2]


def test_a_large_catalogue_with_a_private_column_keeps_its_indexes(folder, monkeypatch):
    monkeypatch.setattr(catalog, "LARGE_CATALOG_SIZE", 2)
    items, interactions = make_tables(0)
    import_data("shop", items.with_columns(supplier=pl.Series(["Acme", "Acme", "Bolt"])), interactions)
    set_policy("shop", {"private": ["supplier"]})
    use("shop")
    assert any(path.name.startswith("lexical-") for path in list_indexes(folder))
    assert clean(0)["removed"] == []


def test_what_a_running_process_uses_stays_at_any_age(folder, tmp_path):
    use_folder(tmp_path / "served", 1)
    served_indexes = list_indexes(folder)
    use_folder(tmp_path / "idle", 2)
    all_indexes = list_indexes(folder)
    write(folder, f"{RUN}/run.json")
    Deployment(Context(), [str(tmp_path / "served")], models=["none"]).warm_up(print)
    served_indexes |= list_indexes(folder) - all_indexes
    mark_in_use(folder, str(folder / RUN))
    assert {removal["kind"] for removal in clean(0)["removed"]} == {"index"}
    assert list_indexes(folder) == served_indexes


def test_the_marks_of_a_process_end_with_it(folder):
    program = f"import os, pathlib, recgraph.core.leases as m; m.mark_in_use(pathlib.Path({str(folder)!r}), 'x')"
    subprocess.run([sys.executable, "-c", f"{program}; os._exit(0)"], check=True)
    assert list(Path(folder, "leases").glob("*.jsonl"))
    assert list_in_use(folder) == set()
