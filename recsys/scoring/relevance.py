"""How well items fit a request's free text: what is embedded, what counts as evidence, and who may be lifted.

Catalogues are of two sorts. *Goods* have titles that describe them, and a user's circumstances are
the need: "my back is killing me" asks for a chair. *Works*, such as films and books, have names. A
word that a name shares with a request is often chance, and circumstances say little: "blow my mind"
doesn't ask for the film Blow.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ..engine.base import BM25_WEIGHT, Engine
from ..grammar.free_text import Wording
from ..grammar.parse import ParsedRequest, parse_request
from ..retrieval.dense import cosine_similarity, l2_normalize
from ..retrieval.topk import top_k_rows
from ..text.titles import title_key_from_text, to_main_title
from ..text.tokens import extract_terms, singularize, split_words

MAX_NAME_KEYWORD_WEIGHT = 0.5
"""Below this `keyword_weight`, the titles of items without prices are names."""
CONTEXT_WEIGHT = 0.5
"""The weight in the query's vector of each lesser text, beside the main one's 1."""
MIN_TAG_COSINE = 0.55
"""A tag this near to the query brings its items among the candidates."""
KEYWORD_PART = 0.1
"""What having every keyword adds to an item's relevance. It is small, so that a synonym fits too."""
FIT_RANGE = (-0.22, -0.08)
"""An item's fit rises from 0 to 1 over this range of relevance, counted from that of the best items."""
SPECIFICITY_RANGE = (0.2, 0.35)
"""A query is specific as far as the best items' relevance has risen through this range."""
KEYWORD_TRUST_RANGE = (0.38, 0.53)
"""Among goods, shared words count as far as the best item's search score has risen through this range."""
CIRCUMSTANCE_HANDICAP = 0.2
"""That score must be this much higher where the request names no kind of item."""
CIRCUMSTANCE_WEIGHT = 0.4
"""Among works, what mere circumstances count for beside a genre, a mood or a named item."""
CIRCUMSTANCE_WEIGHT_AMONG_NAMES = 0.15
"""The same where the works have no descriptions, so that only their names could match."""
_REPLACEMENT_WORDS = {"broke", "broken", "worn", "torn", "ripped", "apart", "replace", "replacement"}
"""With one of these, the goods that a user has are also what they want: "my headphones broke"."""
_UNATTESTED_TOPIC_WEIGHT = 0.5
_ATTESTING_KEYWORD_RANGE = (0.3, 0.7)
_ATTESTING_TAG_RANGE = (0.65, 0.8)
_ATTESTING_COSINE_RANGE = (0.28, 0.42)
_ITEMS_PER_WITNESS = 400
"""The larger the catalogue, the more of its items are near any text by chance."""
_LEADER_COUNT = 3
_CANDIDATES_PER_LEADER = 20


@dataclass(frozen=True)
class TextQuery:
    """A request's free text, ready to be matched with one catalogue's items."""

    text: str
    """The grammar's query."""
    sentence: str
    """The same in the user's own words."""
    topic: str
    """The words that say what the item is or is about, if any do."""
    keywords: str
    """The words that count as evidence when an item has them."""
    vector: np.ndarray
    is_for_works: bool
    may_be_need: bool
    """Whether it searches a catalogue of goods, and so may tell of a need and name no product."""
    is_guided: bool
    """Whether the request also names a value, a mood or an item, and so could do without its text."""


@dataclass(frozen=True)
class TextMatch:
    """How some rows match a `TextQuery`. Each array has a figure for each row."""

    query: TextQuery
    cosines: np.ndarray
    tag_cosines: np.ndarray
    """The cosine with the row's nearest tag, or 0."""
    keyword_shares: np.ndarray
    """The share of the keywords that the row's text has, by BM25."""
    review_shares: np.ndarray
    """The share of the keywords that the row's reviews repeat."""
    use_scores: np.ndarray
    """How far the row is the kind of thing that answers the need. All 0 if the request is no need."""
    attestation: float
    """How sure it is that the text names a topic of this catalogue and is no small talk, from 0 to 1."""
    has_only_names: bool
    """Whether the items are works with no description."""

    @property
    def relevance(self) -> np.ndarray:
        """Each row's nearness in meaning, by its text, a tag or its use, plus a little for the keywords."""
        return self.nearness + self.use_scores + KEYWORD_PART * self.word_shares

    @property
    def nearness(self) -> np.ndarray:
        """Each row's cosine with the query, by its text or by a tag, whichever is nearer."""
        return np.maximum(self.cosines, self.tag_cosines)

    @property
    def word_shares(self) -> np.ndarray:
        """The share of the keywords that each row's text or its reviews have, whichever have more."""
        return np.maximum(self.keyword_shares, self.review_shares)

    @property
    def keyword_trust(self) -> float:
        """How far shared words count, from 0 to 1.

        If no item is near the request as a whole, the request describes a need and not a product. The
        words that it shares are then its setting: "make my living room smell nice" wants no sofa.
        """
        if not self.query.may_be_need:
            return 1.0
        handicap = 0.0 if self.query.topic else CIRCUMSTANCE_HANDICAP
        best_score = np.max(self.nearness + BM25_WEIGHT * self.word_shares)
        return float(ramp(best_score - handicap, KEYWORD_TRUST_RANGE))

    @property
    def text_weight(self) -> float:
        """How far the free text counts beside the rest of the request, from 0 to 1."""
        if not (self.query.is_for_works and self.query.is_guided):
            return 1.0
        if not self.query.topic:
            return CIRCUMSTANCE_WEIGHT_AMONG_NAMES if self.has_only_names else CIRCUMSTANCE_WEIGHT
        return _UNATTESTED_TOPIC_WEIGHT + (1 - _UNATTESTED_TOPIC_WEIGHT) * self.attestation

    @property
    def misfit(self) -> np.ndarray:
        """How surely each row is not what was asked for, from 0 to 1. All are 0 for a vague request."""
        relevance = self.relevance
        leader_count = min(_LEADER_COUNT, len(relevance) // _CANDIDATES_PER_LEADER + 1)
        best = np.sort(relevance)[-leader_count:].mean()
        specificity = ramp(best, SPECIFICITY_RANGE) * self.attestation
        return specificity * (1 - ramp(relevance - best, FIT_RANGE))


def ramp(values: np.ndarray | float, bounds: tuple[float, float]) -> np.ndarray:
    """Return 0 up to the lower bound, 1 from the upper, and a straight line between them."""
    return np.asarray(np.interp(values, bounds, (0, 1)))


def build_text_query(engine: Engine, parsed: ParsedRequest, rows_are_given: bool = False) -> TextQuery:
    """Choose what to embed and which words to look for, given a request that has a query.

    `rows_are_given` says that the caller supplied the candidates. Goods were then all chosen for the
    need already, and the query's own words tell them apart best.
    """
    text = parsed["query"]
    wording = _find_wording(engine, parsed)
    requirements = [constraint for constraint in parsed["constraints"] if constraint["op"] in ("any", "all", "or")]
    is_guided = bool(requirements or parsed["preferences"] or parsed["moods"] or parsed["liked"])
    topic = wording["topic"]
    if is_guided and all(map(str.isdigit, extract_terms(topic))):  # the ages of "for the kids (6 and 9)"
        topic = ""
    is_for_works = _lists_works(engine)
    if not (is_for_works or topic or _REPLACEMENT_WORDS.isdisjoint(split_words(text))):
        topic = text
    if is_for_works and topic:
        main_text, lesser_texts = topic, [text]
    elif rows_are_given or (is_for_works and is_guided):
        main_text, lesser_texts = text, []
    else:
        main_text, lesser_texts = wording["sentence"], [wording["focus"], text]
    vector = engine.encoder.encode_one(main_text)
    for lesser_text in lesser_texts:
        vector = vector + CONTEXT_WEIGHT * engine.encoder.encode_one(lesser_text)
    keywords = topic if is_for_works else text
    may_be_need = not (is_for_works or rows_are_given)
    return TextQuery(
        text, wording["sentence"], topic, keywords, l2_normalize(vector), is_for_works, may_be_need, is_guided
    )


def match_text(engine: Engine, rows: np.ndarray, query: TextQuery) -> TextMatch:
    """Measure how some rows, at least one, match a query."""
    _, tag_cosines = engine.tag_index.find_nearest_tags(query.vector, rows)
    item_vectors = engine.item_vectors(rows)
    match = TextMatch(
        query=query,
        cosines=cosine_similarity(item_vectors, query.vector),
        tag_cosines=tag_cosines,
        keyword_shares=engine.keyword_scores(query.keywords, rows),
        review_shares=engine.review_index.scores(query.keywords, rows),
        use_scores=np.zeros(len(rows)),
        attestation=1.0,
        has_only_names=query.is_for_works and not engine.catalog.prose_columns,
    )
    if query.is_for_works:
        return replace(match, attestation=_attest_topic(engine, match, item_vectors))
    if match.keyword_trust == 1:
        return match
    use_scores = engine.use_index.find_remedies(query.vector).score_items(item_vectors)
    return replace(match, use_scores=(1 - match.keyword_trust) * use_scores)


def retrieve_by_text(engine: Engine, query: TextQuery, allowed: np.ndarray, k: int) -> list[int]:
    """Return up to k allowed rows of the catalogue by each of these: the query's vector, uses, tags and reviews."""
    allowed = allowed[: len(engine.catalog)]
    nearest = engine.dense_index.find_nearest(query.vector, allowed, k)
    if not len(nearest):
        return []
    rows = nearest.tolist()
    if query.may_be_need and match_text(engine, nearest, query).keyword_trust < 1:
        remedies = engine.use_index.find_remedies(query.vector)
        rows += engine.dense_index.find_nearest(remedies.centroid, allowed, k).tolist()
    tagged = engine.tag_index.find_rows(query.vector, MIN_TAG_COSINE)
    _, tag_cosines = engine.tag_index.find_nearest_tags(query.vector, tagged)
    rows += tagged[top_k_rows(tag_cosines, allowed[tagged], k)].tolist()
    reviewed = engine.review_index.find_rows(query.keywords)
    review_shares = engine.review_index.scores(query.keywords, reviewed)
    return rows + reviewed[top_k_rows(review_shares, allowed[reviewed], k)].tolist()


def measure_chance_overlap(engine: Engine, rows: np.ndarray, query: TextQuery) -> np.ndarray:
    """Return the share of each row's name that the query has by chance.

    It is 1 for Blow and "blow my mind". It is 0 for a name that has the whole topic, as Shark Tale
    has "sharks", unless its description is silent on a plain word: Office Space is not about "space".
    """
    query_terms = set(extract_terms(query.text))
    topic_terms = set(extract_terms(query.topic))
    is_off_topic = _flag_silent_descriptions(engine, rows, query.topic)
    overlaps = np.zeros(len(rows))
    for position, terms in enumerate(map(_extract_name_terms, engine.get_titles(rows))):
        topic_share = len(terms & topic_terms) / max(len(topic_terms), 1)
        if is_off_topic[position] and terms != topic_terms:
            topic_share = 0
        overlaps[position] = len(terms & query_terms) / max(len(terms), 1) * (1 - topic_share)
    return overlaps


def _attest_topic(engine: Engine, match: TextMatch, item_vectors: np.ndarray) -> float:
    """Return the `attestation` of a query among works.

    A real topic is near several descriptions, as "amazing" and "thanks for asking" are not. But any
    word is near some names. So where there are only those, one must have most of the topic's words,
    or a tag must mean it.
    """
    query = match.query
    if not query.topic:
        return 0.0 if query.is_guided else _UNATTESTED_TOPIC_WEIGHT
    by_tags = ramp(match.tag_cosines.max(), _ATTESTING_TAG_RANGE)
    if match.has_only_names:
        return float(max(by_tags, ramp(match.word_shares.max(), _ATTESTING_KEYWORD_RANGE)))
    cosines = np.sort(cosine_similarity(item_vectors, engine.encoder.encode_one(query.topic)))
    witness_count = min(len(engine.catalog) // _ITEMS_PER_WITNESS, len(cosines) // _CANDIDATES_PER_LEADER) + 1
    return float(max(by_tags, ramp(cosines[-witness_count:].mean(), _ATTESTING_COSINE_RANGE)))


def _flag_silent_descriptions(engine: Engine, rows: np.ndarray, topic: str) -> np.ndarray:
    """Return whether the topic is one word that descriptions use in lower case, and a row's lacks."""
    if topic not in engine.vocabulary.lowercase_words:
        return np.zeros(len(rows), bool)
    catalog = engine.catalog
    postings = [catalog.word_index(field).find_rows_with_all([singularize(topic)]) for field in catalog.prose_columns]
    return ~np.isin(rows, np.concatenate(postings))


@lru_cache(maxsize=50_000)
def _extract_name_terms(title: str) -> frozenset[str]:
    return frozenset(extract_terms(to_main_title(title)))


def _lists_works(engine: Engine) -> bool:
    if len(engine.external_items) or engine.vocabulary.has_prices:
        return False
    return engine.text_indexes.keyword_weight < MAX_NAME_KEYWORD_WEIGHT


def _find_wording(engine: Engine, parsed: ParsedRequest) -> Wording:
    """Return the request's wording. A query that a conversation or `ignore` has changed is read anew."""
    text = parsed["query"]
    verbatim: Wording = {"query": text, "sentence": text, "focus": text, "topic": text}
    if parsed.get("languages"):  # the grammar reads only English
        return verbatim
    wording = parsed.get("wording")
    if not wording or wording["query"] != text:
        wording = parse_request(text, engine.vocabulary)["wording"]
    if not wording["sentence"]:
        return verbatim
    if not wording["topic"] and engine.title_index.find_exact(title_key_from_text(wording["sentence"])):
        return {**wording, "topic": wording["sentence"]}  # "I am legend" is no circumstance
    return wording
