"""Control characters in text that others wrote are shown, and never reach the terminal."""

import json
import logging
import shlex

import pytest

from recgraph.core.errors import ModelError
from recgraph.core.progress import track_progress
from recgraph.core.terminal import escape_diagnostics
from recgraph.graphs import upsert_items
from tests.scripted import SENSIBLE, script_model
from tests.shop import Shop

CONTROLS = "\x1b\x07\x9b\u202e\u2066"
FOREIGN = f"a{CONTROLS}z"
SHOWN = r"a\x1b\x07\x9b\u202e\u2066z"


@pytest.fixture(scope="module")
def shop():
    shop = Shop()
    upsert_items(shop.name, [{"id": "odd", "title": f"Teapot {FOREIGN}", "brand": FOREIGN}])
    return shop


@pytest.mark.parametrize(
    "command",
    [
        "recommend teapot --facet brand --data {data}",
        "items show odd --data {data}",
        "feedback odd --like --user ann --note {text} --data {data}",
        "data import {text} --name any",
        "report {text}",
        "methods {text}",
        "methods --{text}",
    ],
)
def test_titles_notes_and_file_names_are_shown_as_text(run, shop, command):
    _, out, err = run(command.format(data=shop.name, text=shlex.quote(FOREIGN)))
    assert not set(CONTROLS) & set(out + err)
    assert r"\u202e\u2066z" in out + err


def test_json_keeps_its_value(run, shop):
    _, out, _ = run(f"recommend teapot --data {shop.name} --json")
    assert not set(CONTROLS) & set(out)
    assert json.loads(out)["items"][0]["title"].endswith("\u202e\u2066z")


def test_a_models_error_is_shown_as_text(run, context):
    def fail(_):
        raise ModelError(FOREIGN)

    _, context = script_model(context, **dict.fromkeys(SENSIBLE, fail))
    status, _, err = run(f"recommend comedy --method iagent --model {context.model}")
    assert status == 2
    assert SHOWN in err


def test_logs_and_their_tracebacks_are_shown_as_text(caplog):
    escape_diagnostics()
    logging.getLogger("any.library").warning("%s", FOREIGN, exc_info=ValueError(FOREIGN))
    assert caplog.text.count(SHOWN) == 2


def test_a_progress_bar_shows_its_label_as_text(capsys):
    list(track_progress([1, 2], f"[/x] {FOREIGN}"))
    assert f"[/x] {SHOWN}" in capsys.readouterr().err
