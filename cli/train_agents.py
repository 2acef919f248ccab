"""`recgraph train rah`, `agentcf` and `kgla`."""

from collections.abc import Callable
from typing import Annotated, Any

from typer import Exit, Option

from ..core.errors import RecgraphError
from .options import DataOption, JsonOption, ModelOption, SeedOption, SetOption, parse_method_options
from .output import print_json, print_text

_LEARNED = "Lessons: {lessons:,}, of which {new_lessons:,} new and {repaired:,} repaired. Users: {users:,}."
_SPENT = "Model calls: {calls:,}; {input_tokens:,} tokens in, {output_tokens:,} out; ${cost_usd:.4f}."


def make_train_command(name: str) -> Callable[..., None]:
    def train(
        user: Annotated[list[str] | None, Option(help="Learn from this user only. Repeatable.")] = None,
        limit: Annotated[int | None, Option(min=1, help="Learn from the data set's first N users only.")] = None,
        interactions: Annotated[
            int | None, Option(help="How many of each user's latest to learn from. [default: 5; a local model: 2]")
        ] = None,
        concurrency: Annotated[int, Option(min=1, help="Lessons at a time.")] = 1,
        reset: Annotated[bool, Option("--reset", help="Drop what was learned, and start anew.")] = False,
        chosen: SetOption = None,
        data: DataOption = None,
        model: ModelOption = None,
        seed: SeedOption = 0,
        as_json: JsonOption = False,
    ) -> None:
        options = (parse_method_options(chosen) or {}) | (
            {} if interactions is None else {"limits.lessons": interactions}
        )
        from ..graphs.api.train import AgentTrainer
        from ..graphs.context import Context
        from ..graphs.runtime.resources import Resources

        # Without the reply cache, every token that a lesson took is counted.
        context = Context(data=data, model=model, seed=seed, cache=False, options=options)
        users = _users(Resources(context).engine.dataset.interactions.users, user)[:limit]
        teacher = AgentTrainer(name, context)
        if reset:
            teacher.store.path.unlink(missing_ok=True)
        try:
            new = sum(map(len, teacher.train(users, concurrency)))
        except KeyboardInterrupt:
            print_text(
                "Stopped. The finished lessons are saved: run the command again, without --reset, to go on.", err=True
            )
            raise Exit(130) from None
        report: dict[str, Any] = teacher.report() | {"new_lessons": new, "path": str(teacher.store.path)}
        if as_json:
            print_json(report)
            return
        print_text(_LEARNED.format(**report))
        print_text(_SPENT.format(**report["usage"]))
        print_text(f"Saved to {report['path']}")

    train.__doc__ = f"Let {name} learn in words from users' latest interactions. Run it again to resume."
    return train


def _users(known: list[str], named: list[str] | None) -> list[str]:
    if not known:
        raise RecgraphError("This data has no interactions to learn from. Name another with --data.")
    if unknown := set(named or ()).difference(known):
        raise RecgraphError(f"The data set has no user {min(unknown)!r}. Give an id from its interactions.")
    return list(dict.fromkeys(named or known))
