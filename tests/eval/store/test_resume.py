"""Finding a folder to resume, and refusing changed settings."""

import pytest

from recgraph.eval.audits.folder import SUMMARY_FILE, AuditFolder
from recgraph.eval.store.resume import find_changed_settings
from recgraph.graphs import RecgraphError


def test_a_setting_that_was_absent_counts_as_none():
    assert find_changed_settings({"a": 1, "b": 2, "gone": 3}, {"b": 5, "a": 1, "c": None, "d": 0}) == ["b", "d"]


def test_under_home_the_same_settings_resume_a_folder_until_it_is_finished(tmp_path):
    first = AuditFolder.open_or_resume(None, tmp_path, {"k": 1})
    assert AuditFolder.open_or_resume(None, tmp_path, {"k": 1}).path == first.path
    assert AuditFolder.open_or_resume(None, tmp_path, {"k": 2}).path != first.path
    first.write_json(SUMMARY_FILE, {"protocol": {"complete": True}})
    assert AuditFolder.open_or_resume(None, tmp_path, {"k": 1}).path.name == first.path.name[:-1] + "2"


@pytest.mark.parametrize(("name", "named"), [("warm_up", "--warm-up"), ("the data", "the data")])
def test_a_changed_setting_is_named_as_the_user_knows_it(tmp_path, name, named):
    AuditFolder.open_or_resume(str(tmp_path), tmp_path, {name: 1})
    with pytest.raises(RecgraphError, match=f"holds an audit with other settings: {named} was 1, and is now 2"):
        AuditFolder.open_or_resume(str(tmp_path), tmp_path, {name: 2})
