"""Tools that read the data for a model, in a few words."""

from collections.abc import Iterable

from ...core.text import truncate
from ...recsys.data.io.numbers import strip_markup
from ...recsys.scoring.attribute_affinity import attribute_names, count_history_values
from ..nodes.prompts import describe_items
from ..runtime.run import Run
from ..state import State
from .candidates import get_recent_likes, get_titles, index_by_title, merge_unique, sort_by_ranker
from .planners import Tool
from .tool_loop import ToolResult

_ITEM_TEXT = 80


def listing(run: Run, ids: Iterable[str]) -> str:
    """The first few titles."""
    return "; ".join(get_titles(run, list(ids)[: run.limits.shown])) or "Nothing."


def leading(state: State, run: Run) -> dict[str, str]:
    """The candidates that the data set's ranker puts first, by their titles."""
    return index_by_title(run, sort_by_ranker(run, state["slate"])[: run.limits.shown])


def known_items(state: State, run: Run) -> dict[str, str]:
    """Those that a model may ask about: the leading candidates and the user's last likes."""
    return leading(state, run) | index_by_title(run, get_recent_likes(state, run, run.limits.shown))


def history(state: State, run: Run) -> Tool:
    def use(state: State, run: Run, _: str) -> ToolResult:
        told = [{"item": item, "liked": True, "review": ""} for item in state["ask"]["liked"]]
        lines = []
        for past in [*state["person"]["recent"], *told][-run.limits.shown :]:
            (title,), review = get_titles(run, [str(past["item"])]), strip_markup(str(past["review"]))
            line = f"{'liked' if past['liked'] else 'disliked'} {title}"
            lines.append(f"{line} (“{truncate(review, run.limits.text)}”)" if review else line)
        return "; ".join(lines) or "Nothing.", {}

    return Tool("The user's latest likes, dislikes and reviews.", use)


def tastes(state: State, run: Run) -> Tool:
    def use(state: State, run: Run, attribute: str) -> ToolResult:
        counts = count_history_values(run.engine, attribute, run.engine.rows(state["person"]["history"]))
        return ", ".join(f"{value} ({n})" for value, n in counts.most_common(run.limits.shown)) or "Nothing.", {}

    names = attribute_names(run.engine.catalog) if state["person"]["history"] else []
    return Tool("The commonest values of an attribute in all that the user liked.", use, tuple(names))


def details(state: State, run: Run) -> Tool:
    items = known_items(state, run)

    def use(state: State, run: Run, title: str) -> ToolResult:
        return describe_items(run.engine, [items[title]], run.limits.item_text or _ITEM_TEXT)[0], {}

    return Tool("What the catalogue says of an item.", use, tuple(items))


def fans(state: State, run: Run) -> Tool:
    items = known_items(state, run) if len(run.engine.dataset.interactions) else {}

    def use(state: State, run: Run, title: str) -> ToolResult:
        engine = run.engine
        (row,) = engine.rows([items[title]])
        if row >= len(engine.catalog):
            return "Nobody has had it.", {}
        together = engine.item_knn.scores([row])
        others = [other for other in (-together).argsort(kind="stable")[: run.limits.shown] if together[other] > 0]
        count = round(engine.dataset.interactions.like_counts[row])
        return f"{count} users liked it. They also liked: {listing(run, engine.ids(others))}", {}

    return Tool("How many users liked an item, and what else they liked.", use, tuple(items))


def search(state: State, run: Run) -> Tool:
    """What it finds joins the bus."""

    def use(state: State, run: Run, query: str) -> ToolResult:
        found = run.engine.ids(run.engine.search(query, run.allowed, run.limits.shown)[0])
        return listing(run, found), {"slate": merge_unique(state["slate"], found)}

    return Tool("Find items by a description.", use, str)
