"""The initialisation subgraph: users of the data set become agents, each with a profile and a few likes."""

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
_SKETCH_TOKENS = 160


# The reply of the profile expert and of the fusion expert. The model is shown its schema, so a
# docstring on the class would change the prompt.
class Sketch(BaseModel):
    biography: str = Field(max_length=200)
    persona: str = Field(max_length=120)
    topics: list[str] = Field(max_length=3)
    favourites: list[int] = Field(max_length=10)

    def select_favorites(self, items: Sequence[str]) -> list[str]:
        """Return the items that `favourites` numbers from 1, each once. Other numbers are ignored."""
        numbers = dict.fromkeys(self.favourites)
        return [items[number - 1] for number in numbers if 1 <= number <= len(items)]

    @property
    def profile(self) -> Profile:
        """The reply as an agent's profile."""
        return {"biography": self.biography, "persona": self.persona, "topics": self.topics}


class State(PopulationState):
    likes: list[list[str]]
    """Each sampled user's latest likes, oldest first."""


def find_eligible_users(engine: Engine, min_count: int) -> np.ndarray:
    """Return the indices of the users with enough likes to become agents.

    Raises:
        RecgraphError: If there are fewer than `min_count`.
    """
    users = np.flatnonzero(engine.dataset.interactions.like_matrix.sum(axis=1) >= MIN_USER_LIKES)
    if len(users) < min_count:
        remedy = "Add interactions to the data."
        if len(users) > 1:
            remedy = f"Give --agents {len(users)} or fewer."
        raise RecgraphError(f"Agents are made of users with two or more likes, and the data has {len(users)}. {remedy}")
    return users


def sample(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    """Draw the users who become agents. A larger audit has the users of a smaller one, and more."""
    audit = get_audit_runtime(state, runtime)
    interactions = audit.engine.dataset.interactions
    user_ids = interactions.users
    count = audit.config.agents
    eligible = find_eligible_users(audit.engine, count)
    likes = []
    for user in keyed_rng("agents", audit.seed).permutation(eligible)[:count]:
        history = interactions.history(user_ids[user])
        opinions = zip(history.rows, history.opinions, strict=True)
        liked_rows = list(dict.fromkeys(row for row, opinion in opinions if opinion > 0))
        likes.append(audit.engine.ids(liked_rows[-MAX_RECENT_LIKES:]))
    return {"likes": likes}


def profile_expert(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    """Turn each sampled user into an agent, whose profile a model or a rule writes from their likes."""
    audit = get_audit_runtime(state, runtime)

    def write_sketch(likes: list[str], model: Model) -> Sketch | None:
        prompt = Prompt(prompts.PROFILE, f"Liked, oldest first:{audit.format_numbered_items(likes)}")
        return model.typed(prompt, Sketch, max_tokens=_SKETCH_TOKENS)

    def run_step(replies: SqliteReplyCache) -> dict[str, Any]:
        likes_by_user = state["likes"]
        if audit.has_model:
            results = audit.run_model_tasks(write_sketch, likes_by_user, replies, "profile")
        else:
            results = [(None, {}, {})] * len(likes_by_user)
        sketches, usages, faults = zip(*results, strict=True)
        agents = [
            _build_agent(audit, f"agent-{number}", likes, sketch)
            for number, (likes, sketch) in enumerate(zip(likes_by_user, sketches, strict=True), 1)
        ]
        return {"agents": agents, "usage": sum_counts(usages), "faults": sum_counts(faults)}

    record = audit.folder.load_or_run_step("agents", run_step)
    return {"population": record["agents"], "generation": 0}


def build_rule_based_profile(audit: AuditRuntime, likes: Sequence[str]) -> Profile:
    """Return a profile without a model. Its topics are the likes' commonest values, or else their titles."""
    catalog = audit.engine.catalog
    rows = audit.engine.rows(likes)
    value_counts = Counter[str]()
    for row in rows:
        for column in catalog.facet_columns[:2]:
            value_counts.update(catalog.item(row).text_values(column))
    topics = [value for value, _ in value_counts.most_common(3)] or audit.engine.get_titles(rows[-3:])
    return {"biography": f"Likes {join_words(topics)}.", "persona": "", "topics": topics}


def _build_agent(audit: AuditRuntime, agent_id: str, likes: list[str], sketch: Sketch | None) -> Agent:
    """Start an agent from the expert's favourites. The latest likes make up for any that it didn't name."""
    if sketch:
        favorites = sketch.select_favorites(likes)
        profile = sketch.profile
    else:
        favorites = []
        profile = build_rule_based_profile(audit, likes)
    kept = list(dict.fromkeys([*favorites, *reversed(likes)]))[:INITIAL_LIKES]
    history = [item for item in likes if item in kept]
    return Agent(
        id=agent_id,
        arm="base",
        members=[agent_id],
        profile=profile,
        history=history,
        shown=[],
        main=audit.target.find_main_values(history),
        drew={},
    )


def build() -> Any:
    """Build the subgraph, which makes the first population."""
    graph = StateGraph(State, input_schema=PopulationState, output_schema=PopulationState, context_schema=Context)
    graph.add_sequence([sample, profile_expert])
    graph.add_edge(START, "sample")
    return graph.compile(name="initialise")


graph = build()
