"""`recgraph chat`."""

import json
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from ..core.errors import RecgraphError
from ..graphs import registry
from .options import DataOption, ModelOption, SeedOption, SetOption, parse_method_options
from .output import print_json, print_notes, print_text, show_status

if TYPE_CHECKING:
    from ..graphs.api.chat import Chat

_LEAVING = re.compile(r"[/:]?(?:quit|exit|q|(?:(?:ok|thanks|thank you)\W+)?(?:good ?)?bye)\W*", re.IGNORECASE)
_IN_REPLY = {"too_few", "new_user"}
"""Notes that the reply makes needless."""


def chat(
    user: Annotated[str | None, Option(help="Use this user's memory, and add their likes and dislikes to it.")] = None,
    thread: Annotated[str | None, Option(help="Resume the thread of this name, or begin it.")] = None,
    latest: Annotated[bool, Option("--continue", "-c", help="Resume the user's latest thread.")] = False,
    listing: Annotated[bool, Option("--list", help="List the user's threads, and stop.")] = False,
    forget: Annotated[bool, Option("--forget", help="Erase --thread, and stop.")] = False,
    method: Annotated[str, Option(help=f"One of {', '.join(registry.CHAT_METHODS)}.")] = "shield",
    k: Annotated[int | None, Option("-k", "--k", help="How many items a turn. [default: 5]")] = None,
    data: DataOption = None,
    model: ModelOption = None,
    chosen: SetOption = None,
    seed: SeedOption = 0,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each turn.")] = False,
) -> None:
    """Talk to a recommender. Each line of input is a message; Ctrl-D or "bye" leaves."""
    if latest and thread:
        raise RecgraphError("--continue and --thread each name a thread. Pass one of them.")
    if forget and not thread:
        raise RecgraphError("--forget needs the thread to erase. Add --thread; --list shows their names.")
    from ..graphs.api.chat import Chat
    from ..graphs.context import Context

    context = Context(data=data, model=model, seed=seed, options=parse_method_options(chosen))
    talk = Chat(context, user=user, thread=thread, method=method, k=k)
    if listing or forget:
        (_list if listing else _forget)(talk, as_json)
        return
    if latest:
        if not (threads := talk.threads()):
            raise RecgraphError("There is no thread to continue for this user and data. Leave out --continue.")
        talk = Chat(context, user=user, thread=threads[0]["thread"], method=method, k=k)
    given = {"--user": user, "--method": method != "shield" and method, "--data": data, "--model": model}
    flags = [part for flag, value in given.items() if value for part in (flag, value)]
    flags += [part for option in chosen or () for part in ("--set", option)]
    try:
        failures = _converse(talk, as_json)
    finally:
        with suppress(RecgraphError):  # a thread that is refused is not theirs to resume
            if talk.messages():
                command = shlex.join(["recgraph", "chat", "--thread", talk.thread, *flags])
                print_text(f"To resume: {command}", err=True, wrap=False)
    if failures and not sys.stdin.isatty():
        raise typer.Exit(2)


def _converse(talk: "Chat", as_json: bool) -> int:
    """Returns how many turns failed."""
    earlier, is_live = talk.messages(), sys.stdin.isatty()
    with show_status("Loading"):
        talk.prepare(models=is_live)
    if is_live and not as_json:
        _welcome(earlier, talk.user)
    noted: list[str] = []
    failures = 0
    for text in _messages(is_live):
        try:
            _turn(talk, text, noted, as_json)
        except KeyboardInterrupt:
            if not is_live:
                raise
            print_text("Stopped. Say it again, or something else.", err=True)
        except RecgraphError as error:
            failures += 1
            print_text(f"Error: {error} The conversation is as it was.", err=True)
            if as_json:
                typer.echo(json.dumps({"error": str(error), "thread": talk.thread}))
    return failures


def _welcome(earlier: list[dict[str, str]], user: str | None) -> None:
    if earlier:
        print_text(f"> {earlier[-2]['content']}")
        _print(earlier[-1]["content"])
        print_text("Resumed. Say “again” for the last list, or “recap” for what you've asked.", err=True)
        return
    print_text("What are you looking for? Say “help” for ideas, and “bye” to leave.")
    if not user:
        print_text("Pass --user NAME if you want your likes remembered after this chat.", err=True)


def _messages(is_live: bool) -> Iterator[str]:
    """Blank lines are passed over. At the prompt, Ctrl-C leaves."""
    if not is_live:
        sys.stdin.reconfigure(errors="surrogateescape")  # type: ignore[union-attr]
        yield from filter(str.strip, sys.stdin)
        return
    with suppress(ImportError):  # it gives `input` editing and a history, and Windows has its own
        import readline  # noqa: F401
    while True:
        try:
            text = _prompt()
        except (EOFError, KeyboardInterrupt):
            typer.echo(err=True)
            return
        if _LEAVING.fullmatch(text.strip()):
            return
        if text.strip():
            yield text


def _prompt() -> str:
    """It stays out of a file that the replies go to."""
    typer.echo("\n" if sys.stdout.isatty() else "\n> ", nl=False, err=True)
    return input("> " * sys.stdout.isatty())


def _turn(talk: "Chat", text: str, noted: list[str], as_json: bool) -> None:
    """A note on the data comes with every turn, and is printed once."""
    done: dict[str, Any] = {}
    with closing(talk.stream(text)) as events, show_status("") as status:
        for event in events:
            status(event.get("name", ""))
            if event["event"] == "done":
                done = {key: value for key, value in event.items() if key != "event"}
            elif event["event"] == "text" and not as_json:
                _print(event["text"].removeprefix("\n"))
    if as_json:
        typer.echo(json.dumps(done))
    elif not sys.stdin.isatty():
        typer.echo()
    notes = [own for own in done["notes"] if own["code"] not in _IN_REPLY and own["message"] not in done["reply"]]
    print_notes(own for own in notes if own["message"] not in noted)
    noted[:] = [own["message"] for own in done["notes"]]


def _print(reply: str) -> None:
    for line in reply.split("\n"):
        is_entry = bool(re.match(r"\d+\. ", line))
        print_text(line.strip(), indent=3 * line.startswith("   "), bold=is_entry, hanging=3 * is_entry)


def _list(talk: "Chat", as_json: bool) -> None:
    threads = talk.threads()
    if as_json:
        print_json(threads)
    elif not threads:
        print_text("There are no threads for this user and data.", err=True)
    for own in () if as_json else threads:
        when, turns = own["time"][:16].replace("T", " "), f"{own['turns']} turn{'s' * (own['turns'] != 1)}"
        print_text(f"{own['thread']}  {when} UTC  {turns:>9}  {own['opening']}")


def _forget(talk: "Chat", as_json: bool) -> None:
    if not talk.forget():
        raise RecgraphError(f"There is no thread {talk.thread!r}. `recgraph chat --list` shows their names.")
    print_json({"erased": talk.thread}) if as_json else print_text(f"Erased the thread {talk.thread}.")
