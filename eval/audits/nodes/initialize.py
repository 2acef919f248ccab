"""Users of the data set become agents, each with a profile and a few likes."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from pydantic import BaseModel, Field

from ....core.errors import RecgraphError
from ....core.text import join_words
from ....graphs.context import Context
from ....llm.cache import SqliteReplyCache
from ....llm.model import Model, Prompt
from ....recsys.engine.base import Engine
from ....recsys.scoring.baselines import keyed_rng
from .. import prompts
from ..agents import Agent, Profile, sum_counts
from ..runtime import AuditRuntime, get_audit_runtime
from ..state import PopulationState

INITIAL_LIKES = 6
MIN_USER_LIKES = 2
MAX_RECENT_LIKES = 15
"""How many of a user's latest likes the profile expert reads."""


class Sketch(BaseModel):
    biography: str = Field(max_length=200)
    persona: str = Field(max_length=120)
    topics: list[str] = Field(max_length=3)
    favourites: list[int] = Field(max_length=10)

    def select_favorites(self, items: Sequence[str]) -> list[str]:
        return [items[number - 1] for number in dict.fromkeys(self.favourites) if 1 <= number <= len(items)]

    @property
    def profile(self) -> Profile:
        return {"biography": self.biography, "persona": self.persona, "topics": self.topics}


class State(PopulationState):
    likes: list[list[str]]


def find_eligible_users(engine: Engine, wanted: int) -> np.ndarray:
    users = np.flatnonzero(engine.dataset.interactions.like_matrix.sum(axis=1) >= MIN_USER_LIKES)
    if len(users) < wanted:
        remedy = f"Give --agents {len(users)} or fewer." if len(users) > 1 else "Add interactions to the data."
        raise RecgraphError(f"Agents are made of users with two or more likes, and the data has {len(users)}. {remedy}")
    return users


def sample(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    """A larger audit has the users of a smaller one, and more."""
    bench = get_audit_runtime(state, runtime)
    events, count, likes = bench.engine.dataset.interactions, bench.config.agents, []
    names = events.users
    for user in keyed_rng("agents", bench.seed).permutation(find_eligible_users(bench.engine, count))[:count]:
        history = events.history(names[user])
        rows = dict.fromkeys(row for row, opinion in zip(history.rows, history.opinions, strict=True) if opinion > 0)
        likes.append(bench.engine.ids(list(rows)[-MAX_RECENT_LIKES:]))
    return {"likes": likes}


def profile_expert(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    bench = get_audit_runtime(state, runtime)

    def sketch(likes: list[str], model: Model) -> Sketch | None:
        return model.typed(
            Prompt(prompts.PROFILE, f"Liked, oldest first:{bench.format_numbered_items(likes)}"), Sketch, max_tokens=160
        )

    def make(replies: SqliteReplyCache) -> dict[str, Any]:
        each = state["likes"]
        asked = (
            bench.run_model_tasks(sketch, each, replies, "profile") if bench.has_model else [(None, {}, {})] * len(each)
        )
        sketches, usages, faults = zip(*asked, strict=True)
        agents = [_agent(bench, f"agent-{at}", *own) for at, own in enumerate(zip(each, sketches, strict=True), 1)]
        return {"agents": agents, "usage": sum_counts(usages), "faults": sum_counts(faults)}

    return {"population": bench.folder.load_or_run_step("agents", make)["agents"], "generation": 0}


def build_rule_based_profile(bench: AuditRuntime, likes: Sequence[str]) -> Profile:
    """Without a model: the commonest values of the likes, or else their titles."""
    catalog, rows = bench.engine.catalog, bench.engine.rows(likes)
    values = Counter(
        value for row in rows for field in catalog.facet_columns[:2] for value in catalog.item(row).text_values(field)
    )
    topics = [value for value, _ in values.most_common(3)] or bench.engine.get_titles(rows[-3:])
    return {"biography": f"Likes {join_words(topics)}.", "persona": "", "topics": topics}


def _agent(bench: AuditRuntime, name: str, likes: list[str], sketch: Sketch | None) -> Agent:
    """The latest likes make up for favourites that the expert didn't name."""
    kept = list(dict.fromkeys([*(sketch.select_favorites(likes) if sketch else ()), *reversed(likes)]))[:INITIAL_LIKES]
    history = [item for item in likes if item in kept]
    profile = sketch.profile if sketch else build_rule_based_profile(bench, likes)
    main = bench.target.find_main_values(history)
    return Agent(id=name, arm="base", members=[name], profile=profile, history=history, shown=[], main=main, drew={})


def build() -> Any:
    graph = StateGraph(State, input_schema=PopulationState, output_schema=PopulationState, context_schema=Context)
    graph.add_sequence([sample, profile_expert])
    graph.add_edge(START, "sample")
    return graph.compile(name="initialise")


graph = build()
