"""`recgraph train rah`, `agentcf` and `kgla`."""

from collections.abc import Callable
from typing import Annotated, Any

from typer import Exit, Option

from ..core.errors import RecgraphError
from ..llm.usage import describe_usage
from .options import DataOption, JsonOption, ModelOption, SeedOption, SetOption, parse_method_options
from .output import print_json, print_text

_LESSONS_TEMPLATE = "Lessons: {lessons:,}, of which {new_lessons:,} new and {repaired:,} repaired. Users: {users:,}."


def make_train_command(name: str) -> Callable[..., None]:
    """Return the command that trains the agent `name`, one of those with textual memory."""

    def train(
        user: Annotated[
            list[str] | None,
            Option(help="Learn from this user only. Repeatable."),
        ] = None,
        limit: Annotated[
            int | None,
            Option(min=1, help="Learn from the data set's first N users only."),
        ] = None,
        interactions: Annotated[
            int | None,
            Option(help="How many of each user's latest to learn from. [default: 5; a local model: 2]"),
        ] = None,
        concurrency: Annotated[int, Option(min=1, help="Lessons at a time.")] = 1,
        reset: Annotated[
            bool,
            Option("--reset", help="Drop what was learned, and start anew."),
        ] = False,
        method_options: SetOption = None,
        data: DataOption = None,
        model: ModelOption = None,
        seed: SeedOption = 0,
        as_json: JsonOption = False,
    ) -> None:
        options = parse_method_options(method_options) or {}
        if interactions is not None:
            options["limits.lessons"] = interactions
        from ..graphs.api.train import AgentTrainer
        from ..graphs.context import Context
        from ..graphs.runtime.resources import Resources

        # Without the reply cache, every token that a lesson took is counted.
        context = Context(data=data, model=model, seed=seed, cache=False, options=options)
        dataset = Resources(context).engine.dataset
        users = _select_users(dataset.interactions.users, user)[:limit]
        trainer = AgentTrainer(name, context)
        if reset:
            trainer.store.path.unlink(missing_ok=True)
        try:
            new_lessons = sum(map(len, trainer.train(users, concurrency)))
        except KeyboardInterrupt:
            print_text(
                "Stopped. The finished lessons are saved: run the command again, without --reset, to go on.",
                err=True,
            )
            raise Exit(130) from None
        report: dict[str, Any] = trainer.report() | {
            "new_lessons": new_lessons,
            "path": str(trainer.store.path),
        }
        if as_json:
            print_json(report)
            return
        print_text(_LESSONS_TEMPLATE.format(**report))
        print_text(f"{describe_usage(report['usage'])}.")
        print_text(f"Saved to {report['path']}")

    train.__doc__ = f"Let {name} learn in words from users' latest interactions. Run it again to resume."
    return train


def _select_users(all_users: list[str], requested: list[str] | None) -> list[str]:
    """Return the requested users without repeats, or all users if none is requested."""
    if not all_users:
        raise RecgraphError("This data has no interactions to learn from. Name another with --data.")
    unknown = set(requested or ()).difference(all_users)
    if unknown:
        raise RecgraphError(f"The data set has no user {min(unknown)!r}. Give an id from its interactions.")
    return list(dict.fromkeys(requested or all_users))
