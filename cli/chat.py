"""`recgraph chat`: a conversation with a recommender in the terminal."""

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
from .options import DataOption, FallbackOption, ModelOption, SeedOption, SetOption, parse_method_options
from .output import print_json, print_notes, print_text, show_status

if TYPE_CHECKING:
    from ..graphs.api.chat import Chat

_GOODBYE = re.compile(r"[/:]?(?:quit|exit|q|(?:(?:ok|thanks|thank you)\W+)?(?:good ?)?bye)\W*", re.IGNORECASE)
_REDUNDANT_NOTE_CODES = {"too_few", "new_user"}
"""The notes that aren't printed, since the reply says the same."""
_LIST_INDENT = 3
"""The width of "1. " before an item of a numbered list."""


def chat(
    user: Annotated[
        str | None,
        Option(help="Use this user's memory, and add their likes and dislikes to it."),
    ] = None,
    thread: Annotated[
        str | None,
        Option(help="Resume the thread of this name, or begin it."),
    ] = None,
    resume_latest: Annotated[
        bool,
        Option("--continue", "-c", help="Resume the user's latest thread."),
    ] = False,
    list_threads: Annotated[
        bool,
        Option("--list", help="List the user's threads, and stop."),
    ] = False,
    forget: Annotated[bool, Option("--forget", help="Erase --thread, and stop.")] = False,
    method: Annotated[str, Option(help=f"One of {', '.join(registry.CHAT_METHODS)}.")] = "shield",
    k: Annotated[
        int | None,
        Option("-k", "--k", help="How many items a turn. [default: 5]"),
    ] = None,
    data: DataOption = None,
    model: ModelOption = None,
    fallback: FallbackOption = False,
    method_options: SetOption = None,
    seed: SeedOption = 0,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each turn.")] = False,
) -> None:
    """Talk to a recommender. Each line of input is a message; Ctrl-D or "bye" leaves."""
    if resume_latest and thread:
        raise RecgraphError("--continue and --thread each name a thread. Pass one of them.")
    if forget and not thread:
        raise RecgraphError("--forget needs the thread to erase. Add --thread; --list shows their names.")
    from ..graphs.api.chat import Chat
    from ..graphs.context import Context

    options = parse_method_options(method_options)
    context = Context(data=data, model=model, seed=seed, options=options, fallback=fallback)
    session = Chat(context, user=user, thread=thread, method=method, k=k)
    if list_threads:
        _print_threads(session, as_json)
        return
    if forget:
        _forget_thread(session, as_json)
        return
    if resume_latest:
        threads = session.threads()
        if not threads:
            raise RecgraphError("There is no thread to continue for this user and data. Leave out --continue.")
        session = Chat(context, user=user, thread=threads[0]["thread"], method=method, k=k)

    resume_flags = _build_resume_flags(user, method, data, model, method_options)
    if fallback:
        resume_flags.append("--fallback")
    try:
        failure_count = _run_conversation(session, as_json)
    finally:
        with suppress(RecgraphError):  # a thread that is refused is not theirs to resume
            if session.messages():
                command = shlex.join(["recgraph", "chat", "--thread", session.thread, *resume_flags])
                print_text(f"To resume: {command}", err=True, wrap=False)
    if failure_count and not sys.stdin.isatty():
        raise typer.Exit(2)


def _build_resume_flags(
    user: str | None,
    method: str,
    data: str | None,
    model: str | None,
    method_options: list[str] | None,
) -> list[str]:
    """Return the flags that a later command must repeat to resume this conversation."""
    flags = []
    if user:
        flags += ["--user", user]
    if method and method != "shield":
        flags += ["--method", method]
    if data:
        flags += ["--data", data]
    if model:
        flags += ["--model", model]
    for option in method_options or ():
        flags += ["--set", option]
    return flags


def _run_conversation(session: "Chat", as_json: bool) -> int:
    """Answer each message on standard input, and return how many turns failed."""
    earlier_messages = session.messages()
    is_interactive = sys.stdin.isatty()
    with show_status("Loading"):
        session.prepare(models=is_interactive)
    if is_interactive and not as_json:
        _print_welcome(earlier_messages, session.user)

    previous_notes: list[str] = []
    failure_count = 0
    for text in _read_messages(is_interactive):
        try:
            previous_notes = _run_turn(session, text, previous_notes, as_json)
        except KeyboardInterrupt:
            if not is_interactive:
                raise
            print_text("Stopped. Say it again, or something else.", err=True)
        except RecgraphError as error:
            failure_count += 1
            print_text(f"Error: {error} The conversation is as it was.", err=True)
            if as_json:
                typer.echo(json.dumps({"error": str(error), "thread": session.thread}))
    return failure_count


def _print_welcome(earlier_messages: list[dict[str, str]], user: str | None) -> None:
    """Print a greeting, or the last exchange of a thread that is resumed."""
    if earlier_messages:
        print_text(f"> {earlier_messages[-2]['content']}")
        _print_reply(earlier_messages[-1]["content"])
        hint = "Resumed. Say “again” for the last list, or “recap” for what you've asked."
        print_text(hint, err=True)
        return
    print_text("What are you looking for? Say “help” for ideas, and “bye” to leave.")
    if not user:
        print_text("Pass --user NAME if you want your likes remembered after this chat.", err=True)


def _read_messages(is_interactive: bool) -> Iterator[str]:
    """Yield the lines of input that aren't blank. At a prompt, Ctrl-C or a goodbye ends them."""
    if not is_interactive:
        sys.stdin.reconfigure(errors="surrogateescape")  # type: ignore[union-attr]
        yield from filter(str.strip, sys.stdin)
        return
    # Importing readline gives `input` editing and a history. Windows lacks it, and has its own.
    with suppress(ImportError):
        import readline  # noqa: F401
    while True:
        try:
            text = _prompt_for_message()
        except (EOFError, KeyboardInterrupt):
            typer.echo(err=True)
            return
        if _GOODBYE.fullmatch(text.strip()):
            return
        if text.strip():
            yield text


def _prompt_for_message() -> str:
    """Read a line. If the replies go to a file, the prompt goes to standard error instead."""
    if sys.stdout.isatty():
        typer.echo("\n", nl=False, err=True)
        return input("> ")
    typer.echo("\n> ", nl=False, err=True)
    return input("")


def _run_turn(session: "Chat", text: str, previous_notes: list[str], as_json: bool) -> list[str]:
    """Send a message, print the reply, and return the messages of its notes.

    A note on the data comes with every turn, so those in `previous_notes` aren't printed again.
    """
    result: dict[str, Any] = {}
    with closing(session.stream(text)) as events, show_status("") as set_status:
        for event in events:
            set_status(event.get("name", ""))
            if event["event"] == "done":
                result = {key: value for key, value in event.items() if key != "event"}
            elif event["event"] == "text" and not as_json:
                _print_reply(event["text"].removeprefix("\n"))
    if as_json:
        typer.echo(json.dumps(result))
    elif not sys.stdin.isatty():
        typer.echo()

    new_notes = []
    for note in result["notes"]:
        is_in_reply = note["code"] in _REDUNDANT_NOTE_CODES or note["message"] in result["reply"]
        if not is_in_reply and note["message"] not in previous_notes:
            new_notes.append(note)
    print_notes(new_notes)
    return [note["message"] for note in result["notes"]]


def _print_reply(reply: str) -> None:
    """Print a reply, with the items of a numbered list in bold and their reasons indented."""
    for line in reply.split("\n"):
        if re.match(r"\d+\. ", line):
            print_text(line.strip(), bold=True, hanging=_LIST_INDENT)
        elif line.startswith(" " * _LIST_INDENT):
            print_text(line.strip(), indent=_LIST_INDENT, hanging=0)
        else:
            print_text(line.strip(), hanging=0)


def _print_threads(session: "Chat", as_json: bool) -> None:
    threads = session.threads()
    if as_json:
        print_json(threads)
        return
    if not threads:
        print_text("There are no threads for this user and data.", err=True)
    for thread in threads:
        time = thread["time"][:16].replace("T", " ")
        turns = f"{thread['turns']} turn"
        if thread["turns"] != 1:
            turns += "s"
        print_text(f"{thread['thread']}  {time} UTC  {turns:>9}  {thread['opening']}")


def _forget_thread(session: "Chat", as_json: bool) -> None:
    if not session.forget():
        raise RecgraphError(f"There is no thread {session.thread!r}. `recgraph chat --list` shows their names.")
    if as_json:
        print_json({"erased": session.thread})
    else:
        print_text(f"Erased the thread {session.thread}.")
