"""What each of shield's signals counts for: the shipped weights, and those fitted to one data set."""

import hashlib
import json
from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from ...core.errors import RecgraphError
from ...core.files import atomic_write, file_lock, newer_format_error
from ..engine.base import Engine

FORMAT = 1
_REMEDY = "Fit it again with `recgraph train shield --cases FILE`, or remove it with `recgraph train shield --reset`."


class Weights(BaseModel):
    """Each signal has a fixed scale, not one stretched over the candidates. So a close match to the request outweighs
    popularity, and where nothing matches closely, popularity and history decide.

    The defaults are what `benchmarks/fit_shield.py` prints.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, strict=True)

    meaning: float = 1.0
    """The cosine with the query, and the unit of all the others."""
    crowding: float = -0.61
    """The cosine with an item's own nearest neighbours: what is close to everything is less likely the one meant."""
    keywords: float = 2.3
    """TF-IDF, as a share of the item's text."""
    rare_words: float = 0.32
    """Shared words that are rare in English, as "choose" and "colour" are not."""
    phrases: float = 0.46
    """Shared pairs of neighbouring words."""
    kind_words: float = 2.0
    """Shared words that the catalogue files items under: they say what the thing is."""
    category: float = 0.17
    """How much of the item's narrowest category the query names."""
    avoided: float = -0.4
    consistent: float = 1.2
    """For not contradicting the request, by the verifier."""
    entailed: float = 0.74
    """For bearing it out."""
    named: float = 1.0
    named_with_dislike: float = -0.4
    preferences: float = 0.3
    moods: float = 0.05
    against_moods: float = 0.1
    """For not being what a mood rules against: a comedy is seldom tense."""
    leanings: float = 0.3
    typicality: float = 0.09
    """For being mostly what was required: a plain comedy before a crime film with jokes."""
    history: float = 0.1
    generated: float = 0.02
    """For being among a tuned language model's titles, by the logarithm of the rank."""
    recent_likes: float = 0.3
    recent_dislikes: float = -0.2
    popularity: float = 0.15
    vote: float = 0.12
    """The most that a model's order can add."""
    vote_on_candidates: float = 0.7
    """The same where the caller's candidates are held against a description, and the verifier widens the scores."""


DEFAULT_WEIGHTS = Weights()


class Fitted(BaseModel):
    """Weights, and what they were fitted with."""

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
    return engine.models_dir / "shield.json"


def hash_cases_file(cases: Path) -> str:
    with cases.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def save_fitted_weights(engine: Engine, fitted: Fitted) -> None:
    path = fitted_weights_path(engine)
    with file_lock(path), atomic_write(path) as draft:
        draft.write_text(fitted.model_dump_json(indent=2) + "\n", encoding="utf-8")


def remove_fitted_weights(engine: Engine) -> bool:
    """Go back to the shipped weights. False if they served already."""
    existed = fitted_weights_path(engine).exists()
    fitted_weights_path(engine).unlink(missing_ok=True)
    return existed


def load_fitted_weights(engine: Engine) -> Fitted | None:
    path = fitted_weights_path(engine)
    try:
        fitted = _parsed(path, path.read_bytes())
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
    """The weights that shield uses on this data set with this model."""
    if not (fitted := load_fitted_weights(engine)):
        return DEFAULT_WEIGHTS
    votes = {} if fitted.model == model else DEFAULT_WEIGHTS.model_dump(include={"vote", "vote_on_candidates"})
    return fitted.weights.model_copy(update=votes)


@lru_cache(maxsize=8)
def _parsed(path: Path, content: bytes) -> Fitted:
    try:
        written = json.loads(content)
    except ValueError:
        raise RecgraphError(f"{path} is damaged: it is not JSON. {_REMEDY}") from None
    if isinstance(written, dict) and isinstance(found := written.get("format"), int) and found > FORMAT:
        raise newer_format_error(path, found, FORMAT)
    try:
        return Fitted.model_validate(written)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the whole"
        raise RecgraphError(f"{path} is damaged ({where}: {first['msg'].lower()}). {_REMEDY}") from None
