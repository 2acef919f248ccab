"""The profile generator and the dynamic extractor."""

import random
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field

from ....core.errors import RecgraphError
from ....core.text import truncate
from ....llm.model import Prompt
from ....recsys.data.io.numbers import strip_markup
from ...families.iagent import RerankState, describe_static_memory
from ...nodes.memory import MAX_RECENT_INTERACTIONS, hash_interactions
from ...nodes.prompts import describe_items, format_sections
from ...runtime.run import Run, Update, step
from ...state import Interaction
from . import prompts


class ProfileState(RerankState):
    profile: str


ProfileTheme = Annotated[str, Field(max_length=40)]


class Likes(BaseModel):
    liked_kinds: list[ProfileTheme] = Field(min_length=1, max_length=4)


class LikesAndDislikes(Likes):
    disliked_kinds: list[ProfileTheme] = Field(max_length=2)


class Focus(BaseModel):
    interests: str = Field(max_length=120)
    profile: str = Field(max_length=120)


@step
def learn_profile(state: ProfileState, run: Run) -> Update:
    """One round for each new interaction, up to `profile_rounds` of the latest. Only what is on record is stored:
    a profile learned from a request's `liked` lasts for that request."""
    rounds, person = run.context.profile_rounds, state["person"]
    if not 0 <= rounds <= MAX_RECENT_INTERACTIONS:
        raise RecgraphError(f"profile_rounds is {rounds}. Give a number from 0 to {MAX_RECENT_INTERACTIONS}.")
    stored = person["profile"]
    profile, learned = (stored["text"], stored["learned_from"]) if stored else ("", [])
    told: list[Interaction] = [{"item": item, "liked": True, "review": ""} for item in state["ask"]["liked"]]
    past = person["recent"] or told[-MAX_RECENT_INTERACTIONS:]
    marks = hash_interactions(past)
    new = [at for at, own in enumerate(marks) if own not in learned]
    lessons = new[-rounds:] if rounds and state["platform"] else []
    for at in lessons:
        if not (revised := _learn(profile, past[at], past[:at], state, run)):
            return {"profile": profile}  # nothing is stored, so the next request tries again
        profile = revised
    if lessons and person["recent"] and run.memory and not run.find_changed_entries():
        run.memory.set_profile(profile, marks)
    return {"profile": profile}


def _learn(profile: str, lesson: Interaction, earlier: list[Interaction], state: ProfileState, run: Run) -> str:
    """Let the model choose between the true item and a sampled one; then reveal the truth and have it revise."""
    engine = run.resources.engine
    unseen = np.flatnonzero(engine.allowed_mask([], [item for ids in state["excluded"].values() for item in ids]))
    draw = random.Random(f"{run.context.seed} {lesson['item']}")
    sampled = engine.ids([unseen[draw.randrange(len(unseen))]] if len(unseen) else [])
    pair = describe_items(run.engine, [lesson["item"], *sampled], 200)
    known = format_sections(
        earlier_likes=describe_items(run.engine, [past["item"] for past in earlier if past["liked"]], 80),
        earlier_dislikes=describe_items(run.engine, [past["item"] for past in earlier if not past["liked"]], 80),
        profile_so_far=profile,
    )
    guess = run.model.order(Prompt(prompts.CHOOSE, known or "Nothing is known of the user yet."), pair)
    if guess.faults:
        run.note("repaired_list", f"The model's choice for the profile was repaired. {' '.join(guess.faults)}")
    outcome = format_sections(
        you_guessed=pair[guess.positions[0]] if guess.usable else "",
        **{"the_user_chose" if lesson["liked"] else "the_user_disliked": pair[0]},
        their_review=truncate(strip_markup(lesson["review"]), 400),
    )
    # Asked for dislikes that it has no sign of, a model makes some up.
    schema = (
        Likes
        if all(past["liked"] for past in (*earlier, lesson)) and "dislike" not in profile.lower()
        else LikesAndDislikes
    )
    revision = run.model.typed(Prompt(prompts.REVISE, f"{known}\n{outcome}".strip()), schema, max_tokens=100)
    themes = [", ".join(dict.fromkeys(map(strip_markup, kinds))) for _, kinds in revision or ()]
    return " ".join(f"{verb}: {text}." for verb, text in zip(("Likes", "Dislikes"), themes, strict=False) if text)


@step
def extract_interests(state: ProfileState, run: Run) -> Update:
    text = format_sections(
        the_user_liked=describe_static_memory(state, run),
        profile=state["profile"],
        knowledge=state["knowledge"],
        instruction=state["ask"]["request"],
    )
    focus = (
        run.model.typed(Prompt(prompts.EXTRACT, text), Focus, max_tokens=100) if text and state["platform"] else None
    )
    if focus is None:
        return {"focus": {"profile": state["profile"]}}
    return {"focus": {"interests_now": focus.interests, "profile": focus.profile}}
