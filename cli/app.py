"""The `recgraph` command. Commands import what they need when they run, so that `--help` is quick."""

import gc
import io
import sys

import typer

from ..core.errors import RecgraphError
from ..graphs.registry import TRAINABLE_AGENTS
from . import (
    audit,
    chat,
    data,
    evaluate,
    memory,
    move,
    recommend,
    report,
    serve,
    simulate,
    train_agents,
    train_igd,
    train_narm,
    train_sasrec,
    train_shield,
)

app = typer.Typer(
    help="Recommender agents that do what their user says.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(recommend.recommend)
app.command()(chat.chat)
app.command()(recommend.methods)
app.command()(memory.feedback)
memory.app.command()(move.move)
app.add_typer(memory.app, name="memory")
app.add_typer(data.app, name="data")
train_app = typer.Typer(help="Train a model on your data.", no_args_is_help=True)
train_app.command()(train_sasrec.sasrec)
train_app.command()(train_narm.narm)
train_app.command()(train_igd.igd)
train_app.command()(train_shield.shield)
for learner in TRAINABLE_AGENTS:
    train_app.command(learner)(train_agents.make_train_command(learner))
app.add_typer(train_app, name="train")
app.command("eval")(evaluate.evaluate)
app.command()(audit.audit)
app.command()(simulate.simulate)
app.command()(report.report)
app.command()(serve.serve)
app.command()(serve.mcp)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a title may have letters that the terminal hasn't
    gc.set_threshold(200_000)  # importing torch and transformers makes millions of objects that all stay
    try:
        app(prog_name="recgraph")
    except RecgraphError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
    finally:
        gc.freeze()  # and there is no need to go through them once more on the way out
