"""The `recgraph` command.

Commands import what they need when they run, so that `--help` is quick.
"""

import gc
import io
import sys
from typing import Any

import typer
from typer.core import TyperGroup

from ..core.errors import RecgraphError
from ..core.files import find_disk_full_error
from ..core.terminal import escape_diagnostics, escape_lines
from ..graphs.registry import TRAINABLE_AGENTS
from . import (
    audit,
    chat,
    clean,
    data,
    evaluate,
    keys,
    live,
    memory,
    models,
    move,
    policy,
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


class _RootGroup(TyperGroup):
    """Escapes the arguments that a usage error quotes, which may be file names from a wildcard."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            usage_error: Any = error
            if hasattr(error, "format_message"):  # the class differs between releases of Typer
                usage_error.message = escape_lines(usage_error.message)
            raise


app = typer.Typer(
    cls=_RootGroup,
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
app.command()(models.models)
app.command()(memory.feedback)
memory.app.command()(move.move)
app.add_typer(memory.app, name="memory")
data.app.command()(live.fold)
app.add_typer(data.app, name="data")
app.add_typer(live.items_app, name="items")
app.add_typer(live.events_app, name="events")
app.add_typer(live.users_app, name="users")
app.add_typer(policy.app, name="policy")
train_app = typer.Typer(help="Train a model on your data.", no_args_is_help=True)
train_app.command()(train_sasrec.sasrec)
train_app.command()(train_narm.narm)
train_app.command()(train_igd.igd)
train_app.command()(train_shield.shield)
for agent_name in TRAINABLE_AGENTS:
    train_app.command(agent_name)(train_agents.make_train_command(agent_name))
app.add_typer(train_app, name="train")
app.command("eval")(evaluate.evaluate)
app.command()(audit.audit)
app.command()(simulate.simulate)
app.command()(report.report)
app.command()(serve.serve)
app.command()(serve.mcp)
app.add_typer(keys.app, name="keys")
app.command()(clean.clean)


def main() -> None:
    """Run the command line. A `RecgraphError` is printed as one message, with exit status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A title may have letters that the terminal can't encode.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Importing torch and transformers makes millions of objects that all stay, so collect seldom.
    gc.set_threshold(200_000)
    escape_diagnostics()
    try:
        app(prog_name="recgraph")
    except Exception as error:
        known_error = find_disk_full_error(error) or error
        if not isinstance(known_error, RecgraphError):
            raise
        typer.echo(f"Error: {escape_lines(str(known_error))}", err=True)
        sys.exit(2)
    finally:
        gc.freeze()  # so that the collector doesn't go through them all once more at exit
