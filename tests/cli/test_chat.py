import io
import json
import shlex
import sys
from uuid import uuid4

import pytest

from recgraph.graphs import Chat, Context, ModelError


class Keyboard(io.StringIO):
    """A terminal's input."""

    def isatty(self):
        return True


@pytest.fixture
def piped(run, monkeypatch):
    def piped(text: bytes, options=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text), encoding="utf-8"))
        return run(f"chat --model none -k 2 {options}")

    return piped


def test_piped_lines_are_turns_and_the_printed_command_resumes_them(piped):
    user = f"--user {uuid4().hex}"
    code, out, err = piped(b"a western\n\n   \nmore\n", user)
    assert code == 0 and out.count("\n1. ") == 2
    command = shlex.split(err.rpartition("To resume: ")[2])
    for options in (shlex.join(command[2:]), f"--continue {user}"):
        code, out, _ = piped(b"what did I ask for?\n", f"{options} --json")
        assert code == 0 and json.loads(out)["reply"] == "So far: Western."
    assert "4 turns  a western" in piped(b"", f"--list {user}")[1]
    assert piped(b"", f"--forget --thread {command[3]} {user}")[0] == 0
    assert piped(b"", f"--continue {user}")[0] == 2


def test_a_bad_line_is_reported_and_the_rest_are_answered(piped):
    code, out, _ = piped(b"a western\n\xff\xfe\nmore\n", "--json")
    first, failed, last = map(json.loads, out.splitlines())
    assert code == 2 and "UTF-8" in failed["error"] and last["constraints"] == first["constraints"]


@pytest.mark.parametrize(
    "options", ["--thread a/b", "--data nowhere", "--forget", "--continue --thread t", "--model x"]
)
def test_a_mistake_ends_it_before_any_turn(piped, options):
    code, out, err = piped(b"hi\n", options)
    assert (code, out) == (2, "") and err.startswith("Error: ") and err.count("\n") == 1


@pytest.mark.parametrize(
    ("trouble", "told"), [(KeyboardInterrupt(), "Stopped."), (ModelError("It is down."), "is down")]
)
def test_in_a_terminal_a_turn_that_breaks_off_loses_nothing(run, monkeypatch, trouble, told):
    def rank(*given):
        raise trouble

    Chat(Context(model="none"), thread=(thread := uuid4().hex)).say("a western")
    monkeypatch.setattr("recgraph.graphs.methods.shield.chat.collect_evidence", rank)
    monkeypatch.setattr(sys, "stdin", Keyboard("a comedy instead\n\nwhat did I ask for?\nbye\nmore\n"))
    code, out, err = run(f"chat --thread {thread} --model none")
    assert code == 0 and told in err and out.endswith("So far: Western.\n")
