"""The weights of shield's signals: those that are shipped, and those fitted to one data set."""

import json
from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from ...core.checksums import damaged_file_error, discard_checksum, matches_recorded_checksum, record_checksum
from ...core.errors import RecgraphError
from ...core.files import atomic_write, file_lock, newer_format_error
from ..engine.base import Engine

FORMAT = 1
_REMEDY = "Fit it again with `recgraph train shield --cases FILE`, or remove it with `recgraph train shield --reset`."


class Weights(BaseModel):
    """The weight of each signal in a candidate's score.

    Each signal has a fixed scale, not one stretched over the candidates. Popularity, history and
    likes are 0 for an item that doesn't fit the request, so no weight lets them lift it.

    The defaults come from `benchmarks/fit_shield.py`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, strict=True)

    meaning: float = 1.0
    """The cosine with the query, and the unit of all the others."""
    crowding: float = -0.62
    """An item's mean cosine with its nearest neighbours: what is close to everything is less likely
    to be the one meant."""
    keywords: float = 2.1
    """TF-IDF, as a share of the item's text."""
    rare_words: float = 0.31
    """Shared words that are rare in English, as "choose" and "colour" are not."""
    phrases: float = 0.44
    """Shared pairs of neighbouring words."""
    kind_words: float = 1.9
    """Shared words that the catalogue files items under: they say what the thing is."""
    category: float = 0.17
    """How much of the item's narrowest category the query names."""
    uses: float = 2.0
    """Being the kind of thing whose use answers a need: a footstool, for putting one's feet up."""
    tags: float = 0.7
    """How much nearer to the query one of the users' tags is than the item's own text."""
    reviews: float = 0.3
    """The share of the query's words that the item's reviews repeat."""
    name_words: float = -0.3
    """Words that a work's name shares with the request, but not with its topic."""
    avoided: float = -0.4
    """Relevance to what the request would rather not have."""
    consistent: float = 1.2
    """Not contradicting the request, by the NLI model."""
    entailed: float = 0.74
    """Entailing the request, by the NLI model."""
    named: float = 1.0
    """Similarity to the items that the request names as examples."""
    named_with_dislike: float = -0.4
    """Similarity to the items that the request names with dislike."""
    preferences: float = 0.3
    """The share of the request's soft preferences that the item meets."""
    moods: float = 0.05
    """Having the values that a mood hints at."""
    against_moods: float = 0.1
    """Not being what a mood rules against: a comedy is seldom tense."""
    leanings: float = 0.3
    """The item's percentile under each sort preference, such as "cheapest"."""
    typicality: float = 0.09
    """Being mostly what was required: a plain comedy before a crime film with jokes."""
    history: float = 0.1
    """The ranker's rank for the user's history, by its logarithm."""
    generated: float = 0.02
    """Being among a tuned language model's titles, by the logarithm of the rank."""
    recent_likes: float = 0.3
    """Similarity to the user's latest likes."""
    recent_dislikes: float = -0.2
    """Similarity to the user's latest dislikes."""
    popularity: float = 0.15
    vote: float = 0.12
    """The most that an LLM's reranking can add."""
    vote_on_candidates: float = 0.7
    """Replaces `vote` where the caller's candidates are held against a description, since the NLI
    model then widens the scores."""


DEFAULT_WEIGHTS = Weights()


class Fitted(BaseModel):
    """Fitted weights as they are stored, with what they were fitted with."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format: int = FORMAT
    weights: Weights
    encoder: str
    model: str
    """The votes' weights are for this model. With any other, the shipped ones serve."""
    cases: str
    """The SHA-256 of the file of cases."""
    seed: int


def fitted_weights_path(engine: Engine) -> Path:
    """Return the file of the data set's fitted weights, which need not exist."""
    return engine.models_dir / "shield.json"


def save_fitted_weights(engine: Engine, fitted: Fitted) -> None:
    """Store fitted weights, which shield uses on this data set from then on."""
    path = fitted_weights_path(engine)
    with file_lock(path):
        discard_checksum(path)
        with atomic_write(path) as draft:
            draft.write_text(fitted.model_dump_json(indent=2) + "\n", encoding="utf-8")
        record_checksum(path)


def remove_fitted_weights(engine: Engine) -> bool:
    """Go back to the shipped weights. Return False if there were no fitted ones."""
    path = fitted_weights_path(engine)
    existed = path.exists()
    path.unlink(missing_ok=True)
    discard_checksum(path)
    return existed


def load_fitted_weights(engine: Engine) -> Fitted | None:
    """Return the data set's fitted weights, or None if it has none.

    Raises:
        RecgraphError: The file is unreadable, damaged, of a newer format, or for another encoder.
    """
    path = fitted_weights_path(engine)
    try:
        fitted = _parse_weights_file(path, path.read_bytes())
    except FileNotFoundError:
        return None
    except OSError as error:
        raise RecgraphError(f"Can't read {path}: {error.strerror}. Make it readable, or remove it.") from error
    if fitted.encoder != engine.encoder.identity:
        raise RecgraphError(
            f"{path} was fitted with the encoder {fitted.encoder}, not {engine.encoder.identity}. {_REMEDY}"
        )
    return fitted


def resolve_weights(engine: Engine, model: str) -> Weights:
    """Return the weights that shield uses on this data set with this language model."""
    fitted = load_fitted_weights(engine)
    if not fitted:
        return DEFAULT_WEIGHTS
    overrides = {}
    if fitted.model != model:
        overrides = DEFAULT_WEIGHTS.model_dump(include={"vote", "vote_on_candidates"})
    return fitted.weights.model_copy(update=overrides)


@lru_cache(maxsize=8)
def _parse_weights_file(path: Path, content: bytes) -> Fitted:
    try:
        document = json.loads(content)
    except ValueError:
        raise RecgraphError(f"{path} is damaged: it is not JSON. {_REMEDY}") from None
    if isinstance(document, dict):
        version = document.get("format")
        if isinstance(version, int) and version > FORMAT:
            raise newer_format_error(path, version, FORMAT)
    try:
        fitted = Fitted.model_validate(document)
    except ValidationError as error:
        first_error = error.errors()[0]
        location = ".".join(map(str, first_error["loc"])) or "the whole"
        problem = first_error["msg"].lower()
        raise RecgraphError(f"{path} is damaged ({location}: {problem}). {_REMEDY}") from None
    if not matches_recorded_checksum(path):
        raise damaged_file_error(path, _REMEDY)
    return fitted
