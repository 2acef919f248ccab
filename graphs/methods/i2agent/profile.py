"""i2Agent's profile generator and dynamic extractor."""

import random
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field

from ....core.errors import RecgraphError
from ....core.markup import strip_markup
from ....core.text import truncate
from ....llm.model import Prompt
from ....llm.ordering import Ordering
from ....tools.item_text import describe_items
from ...blocks.likelihood_ranking import order_by_likelihood
from ...families.iagent import ITEM_TEXT_LENGTH, RerankState, describe_static_memory
from ...nodes.memory import MAX_RECENT_INTERACTIONS, hash_interactions
from ...nodes.prompts import format_sections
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


DetailedTheme = Annotated[str, Field(max_length=300)]


class DetailedLikes(BaseModel):
    liked_kinds: list[DetailedTheme] = Field(min_length=1, max_length=20)


class DetailedLikesAndDislikes(DetailedLikes):
    disliked_kinds: list[DetailedTheme] = Field(max_length=20)


class DetailedFocus(BaseModel):
    interests: str = Field(max_length=2000)
    profile: str = Field(max_length=2000)


@dataclass(frozen=True)
class ProfileStyle:
    """The prompts, reply types and lengths with which a model writes profiles."""

    revise_prompt: str
    likes: type[BaseModel]
    likes_and_dislikes: type[BaseModel]
    extract_prompt: str
    focus: type[BaseModel]
    max_tokens: int
    earlier_item_length: int
    review_length: int
    separator: str
    """What stands between a profile's entries."""


_BRIEF_STYLE = ProfileStyle(
    revise_prompt=prompts.REVISE,
    likes=Likes,
    likes_and_dislikes=LikesAndDislikes,
    extract_prompt=prompts.EXTRACT,
    focus=Focus,
    max_tokens=100,
    earlier_item_length=80,
    review_length=400,
    separator=", ",
)
_DETAILED_STYLE = ProfileStyle(
    revise_prompt=prompts.REVISE_IN_DETAIL,
    likes=DetailedLikes,
    likes_and_dislikes=DetailedLikesAndDislikes,
    extract_prompt=prompts.EXTRACT_IN_DETAIL,
    focus=DetailedFocus,
    max_tokens=1500,
    earlier_item_length=ITEM_TEXT_LENGTH,
    review_length=4000,
    separator="; ",
)


def _choose_style(run: Run) -> ProfileStyle:
    return _BRIEF_STYLE if run.model.is_small else _DETAILED_STYLE


@step
def learn_profile(state: ProfileState, run: Run) -> Update:
    """Revise the profile once for each of the latest `profile_rounds` interactions that it hasn't learned from.

    Only a profile learned from recorded interactions is stored. One from a request's `liked` lasts for that request.
    """
    rounds = run.context.profile_rounds
    if not 0 <= rounds <= MAX_RECENT_INTERACTIONS:
        raise RecgraphError(f"profile_rounds is {rounds}. Give a number from 0 to {MAX_RECENT_INTERACTIONS}.")
    stored = state["person"]["profile"]
    profile = stored["text"] if stored else ""
    learned_hashes = stored["learned_from"] if stored else []
    recorded = state["person"]["recent"]
    liked_now = [Interaction(item=item, liked=True, review="") for item in state["ask"]["liked"]]
    interactions = recorded or liked_now[-MAX_RECENT_INTERACTIONS:]
    hashes = hash_interactions(interactions)
    new_indexes = [index for index, digest in enumerate(hashes) if digest not in learned_hashes]
    if not (rounds and new_indexes and state["platform"]):
        return {"profile": profile}
    for index in new_indexes[-rounds:]:
        revised = _revise_profile(profile, interactions[index], interactions[:index], state, run)
        if not revised:
            return {"profile": profile}  # nothing is stored, so the next request tries again
        profile = revised
    if recorded and run.memory:
        run.memory.set_profile(profile, hashes)
    return {"profile": profile}


def _revise_profile(
    profile: str, lesson: Interaction, earlier: list[Interaction], state: ProfileState, run: Run
) -> str:
    """Have the model choose between the lesson's item and a negative, reveal the truth, and ask for a new profile.

    The result is empty if the reply was unusable.
    """
    engine = run.engine
    style = _choose_style(run)
    pair = describe_items(engine, [lesson["item"], *_sample_negative(lesson, state, run)], ITEM_TEXT_LENGTH)
    likes = [event["item"] for event in earlier if event["liked"]][-run.limits.history :]
    dislikes = [event["item"] for event in earlier if not event["liked"]]
    background = format_sections(
        earlier_likes=describe_items(engine, likes, style.earlier_item_length),
        earlier_dislikes=describe_items(engine, dislikes, style.earlier_item_length),
        profile_so_far=profile,
    )
    guess = _guess_choice(pair, likes, profile, background, run)
    if guess.faults:
        run.note("repaired_list", f"The model's choice for the profile was repaired. {' '.join(guess.faults)}")

    truth_heading = "the_user_chose" if lesson["liked"] else "the_user_disliked"
    outcome = {
        "you_guessed": pair[guess.positions[0]] if guess.usable else "",
        truth_heading: pair[0],
        "their_review": truncate(strip_markup(lesson["review"]), style.review_length),
    }
    prompt = Prompt(style.revise_prompt, f"{background}\n{format_sections(**outcome)}".strip())
    # Asked for dislikes that it has no sign of, a model makes some up.
    has_dislikes = dislikes or not lesson["liked"] or "dislike" in profile.lower()
    schema = style.likes_and_dislikes if has_dislikes else style.likes
    revision = run.model.typed(prompt, schema, max_tokens=style.max_tokens)
    if revision is None:
        return ""
    sentences = []
    for heading, themes in zip(("Likes", "Dislikes"), revision.model_dump().values(), strict=False):
        entries = [strip_markup(theme).rstrip(".") for theme in themes]
        if text := style.separator.join(dict.fromkeys(filter(None, entries))):
            sentences.append(f"{heading}: {text}.")
    return " ".join(sentences)


def _guess_choice(pair: list[str], likes: list[str], profile: str, background: str, run: Run) -> Ordering:
    """Have the model say which of the two described items the user would rather have."""
    if run.model.is_local and (likes or profile):
        return order_by_likelihood(run, pair, likes, {"profile": profile}, item_length=ITEM_TEXT_LENGTH)
    return run.model.order(Prompt(prompts.CHOOSE, background or "Nothing is known of the user yet."), pair)


def _sample_negative(lesson: Interaction, state: ProfileState, run: Run) -> list[str]:
    """Return one id drawn uniformly from the catalogue's items that aren't excluded, or none if all are."""
    engine = run.resources.engine
    excluded = [item for ids in state["excluded"].values() for item in ids]
    rows = np.flatnonzero(engine.allowed_mask([], excluded))
    if not len(rows):
        return []
    rng = random.Random(f"{run.context.seed} {lesson['item']}")
    return engine.ids([rows[rng.randrange(len(rows))]])


@step
def extract_interests(state: ProfileState, run: Run) -> Update:
    """Have the model pick out the interests and the part of the profile that bear on this request.

    The reranker gets them beside the whole profile. With no request, a small model isn't asked, and is given a
    profile only if the user wrote it: its own mostly repeat a title or two, and the likes say more.
    """
    sections = {"profile": state["profile"]}
    if not state["platform"]:
        return {"focus": sections}
    if run.model.is_small and not state["ask"]["request"]:
        stored = state["person"]["profile"]
        return {"focus": sections if stored and stored.get("corrected") else {}}
    text = format_sections(
        the_user_liked=describe_static_memory(state, run),
        profile=state["profile"],
        knowledge=state["knowledge"],
        instruction=state["ask"]["request"],
    )
    style = _choose_style(run)
    focus = None
    if text:
        focus = run.model.typed(Prompt(style.extract_prompt, text), style.focus, max_tokens=style.max_tokens)
    if focus is not None:
        reply = focus.model_dump()
        sections |= {"interests_now": reply["interests"], "taste_that_matters_now": reply["profile"]}
    return {"focus": sections}
