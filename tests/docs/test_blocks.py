"""Every block of the manual runs, page by page and in order. docs/reference/development.md says at what size."""

import argparse
import csv
import io
import json
import os
import re
import runpy
import shutil
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from typer.main import get_command

from recgraph.cli.app import app, main
from recgraph.core.neural.nli import Verifier
from recgraph.eval.benchmarks import registry as benchmark_registry
from recgraph.eval.feedback.rating.baselines import BASELINES as RATING_BASELINES
from recgraph.graphs import registry
from recgraph.graphs.runtime import resources
from recgraph.llm.registry import default_model
from tests import tiny
from tests.conftest import SMALL_MODEL
from tests.docs import stage
from tests.docs.pages import PAGES, REFERENCE, ROOT, read_blocks, read_page, split_commands

FIGURES = "docs/evaluation/results.md"
SMALLER = {
    "train sasrec": "--epochs 1",
    "train narm": "--epochs 1",
    "train igd": "--steps 1 --model local:{tiny}",
    "train agentcf": "--limit 2",
    "data instruct": "--limit 2",
    "eval .*--negatives": "--limit 2 --negatives 3",
    "eval": "--limit 3",
    "audit .*--reuse": "--rounds 2",
    "audit": "--agents 6 --generations 1 --rounds 2",
}
DATA = {"json": lambda text: list(json_values(text)), "toml": tomllib.loads}
DATA["csv"] = lambda text: list(zip(*csv.reader(io.StringIO(text)), strict=True))


def json_values(text):
    while text := text.strip():
        value, end = json.JSONDecoder().raw_decode(text)
        text = text[end:]
        yield value


@pytest.fixture(scope="module")
def language_model(demo, tmp_path_factory):
    """A tiny language model's folder. While it lasts, home is a new one that has the stand-ins for MovieLens."""
    embeddings = demo.text_indexes.embeddings
    embeddings.load_vectors()
    home = tmp_path_factory.mktemp("manual")
    (home / "indexes").mkdir()
    shutil.copy(embeddings.path, home / "indexes")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RECGRAPH_HOME", str(home))
        stage.import_movielens(demo)
        yield tiny.save_model(home / "tiny", [word for title in demo.catalog.titles for word in title.split()])


@pytest.mark.parametrize("page", [page for page in PAGES if read_blocks(page)])
def test_the_page_runs(page, language_model, one_epoch, tmp_path, monkeypatch, capsys):
    stage.write_sample_files(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_registered_methods", {})
    monkeypatch.setattr(benchmark_registry, "_registered", {})
    models = dict.fromkeys([default_model(), *stage.find_hosted_models(read_page(page))], stage.Obliging())
    monkeypatch.setattr(resources, "_registered_models", models)
    monkeypatch.setattr(Verifier, "score_claim", stage.score_as_neutral)
    monkeypatch.setattr(sys, "path", [*sys.path])
    names = {"__name__": "__main__"}
    for language, block in read_blocks(page):
        if language == "python":
            sys.modules.pop("mine", None)
            Path("mine.py").write_text(block, encoding="utf-8")  # as a page may tell its reader to
            exec(re.sub(r"HuggingFaceTB/[\w.-]+", SMALL_MODEL.removeprefix("local:"), block), names)
        elif language == "sh" and re.search(" &$", block, re.MULTILINE):
            run_in_a_shell(block)
        elif language == "sh":
            for words in split_commands(block):
                carry_out(words, page, language_model, monkeypatch, capsys)
        elif language in DATA:
            assert DATA[language](block)
        else:
            assert language in ("", "mermaid"), f"Nothing runs a block of {language}"
            assert not re.search(r"^recgraph \w", block, re.MULTILINE) or page == REFERENCE


def carry_out(words, page, language_model, monkeypatch, capsys):
    match words:
        case ["make", *targets]:
            assert all(re.search(rf"^{name}:", read_page("Makefile"), re.MULTILINE) for name in targets)
        case ["pip", "install", package]:
            extras = tomllib.loads(read_page("pyproject.toml"))["project"]["optional-dependencies"]
            assert package.startswith(".") and set(re.findall(r"\w+", package)) <= set(extras)
        case [".ci/postgres", *command]:
            carry_out(command, page, language_model, monkeypatch, capsys)
        case ["python", "-m", module, *arguments]:
            parse_script(f"{module.replace('.', '/')}.py", arguments, monkeypatch)
        case ["python", script, *arguments]:
            parse_script(script, arguments[: [*arguments, ">"].index(">")], monkeypatch)
        case ["echo" | "printf", *_] if pipe := words.index("|"):
            typed = subprocess.run(words[:pipe], capture_output=True, check=True).stdout
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed), encoding="utf-8"))
            carry_out(words[pipe + 1 :], page, language_model, monkeypatch, capsys)
        case ["recgraph", *arguments] if page == FIGURES:
            parse_command(arguments)
        case ["recgraph", *arguments, ">", file]:
            Path(file).write_text(run_command(arguments, language_model, monkeypatch, capsys), encoding="utf-8")
        case ["recgraph", *arguments]:
            run_command(arguments, language_model, monkeypatch, capsys)
        case _:
            pytest.fail(f"Nothing runs {words}")


def run_command(arguments, language_model, monkeypatch, capsys):
    typed = " ".join(arguments)
    smaller = next((flags for start, flags in SMALLER.items() if re.match(start, typed)), "")
    if re.match(r"eval .*--methods \S*igd", typed):
        smaller += " --igd steps=1 --igd model={tiny}"
    monkeypatch.setattr(sys, "argv", ["recgraph", *arguments, *smaller.format(tiny=language_model).split()])
    capsys.readouterr()
    with pytest.raises(SystemExit) as exit:
        main()
    out, err = capsys.readouterr()
    assert not exit.value.code and "failed on some cases" not in err, f"recgraph {typed}\n{err}"
    return out


def run_in_a_shell(block):
    """A server gets a free port, and ends with the shell whatever happens."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        block = block.replace("8642", str(free.getsockname()[1]))
    strict = 'trap "jobs -p | xargs -r kill" EXIT; curl() { command curl --fail-with-body --noproxy "*" "$@"; }\n'
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(
        ["bash", "-eo", "pipefail", "-c", f"{strict}{block}wait"], env=os.environ | path, check=True, timeout=300
    )


def parse_command(arguments):
    command = get_command(app)
    while hasattr(command, "commands"):
        command, arguments = command.commands[arguments[0]], arguments[1:]
    params = command.make_context("recgraph", arguments).params
    methods = set(filter(None, (params.get("methods") or "").split(",")))
    assert methods <= {method.name for method in registry.LISTED_METHODS} | RATING_BASELINES.keys()


class ParsedError(Exception):
    pass


def parse_script(script, arguments, monkeypatch):
    """It makes its imports and reads its arguments, and is stopped there."""

    def parse(parser):
        assert not parser.parse_known_args(arguments)[1]
        raise ParsedError

    assert "parse_args()" in read_page(script)
    with monkeypatch.context() as patch, pytest.raises(ParsedError):
        patch.setattr(argparse.ArgumentParser, "parse_args", parse)
        patch.setattr(sys, "argv", [script, *arguments])
        patch.syspath_prepend((ROOT / script).parent)
        runpy.run_path(str(ROOT / script), run_name="__main__")
