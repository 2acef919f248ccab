"""Comparing answers with real people's: matching, concordance, ROUGE, and the diversity of a set of texts."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import LCSseq
from scipy import sparse
from scipy.special import entr

from ...recsys.text.tokens import extract_terms, split_words

CHANCE = 0.5
_TIE_DECIMALS = 9


class TextMatcher:
    """Tells one case's real text from the other cases', by the cosine of their TF-IDF vectors with an answer.

    Each real text is its own case's and a decoy in every other, so any one answer averages exactly 0.5 over the cases.

    Args:
        texts: The real texts, by the ids of their cases.
    """

    def __init__(self, texts: Mapping[str, str]) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer

        self._positions = {case_id: position for position, case_id in enumerate(texts)}
        self._vectorizer = TfidfVectorizer(analyzer=extract_terms, sublinear_tf=True)
        self._vectors = None
        if any(map(extract_terms, texts.values())):
            self._vectors = self._vectorizer.fit_transform(texts.values())

    def match(self, answer: str, case_id: str, rivals: Iterable[str] | None = None) -> float | None:
        """Return the share of the other cases whose text is less like the answer than this case's. A tie counts half.

        `rivals` limits them to these cases. With no other case, the result is None.
        """
        similarities = np.zeros(len(self._positions))
        if self._vectors is not None:
            similarities = self._vectors @ self._vectorizer.transform([answer]).toarray()[0]
        position = self._positions[case_id]
        if rivals is None:
            others = np.delete(similarities, position)
        else:
            others = similarities[[self._positions[rival] for rival in rivals if rival != case_id]]
        return compute_share_beaten(similarities[position], others)


def compute_share_beaten(score: float, others: Sequence[float] | NDArray) -> float | None:
    """Return the share of `others` that are below the score, with a tie as half; or None if there are none."""
    if not len(others):
        return None
    leads = np.round(score - np.asarray(others), _TIE_DECIMALS)
    return float((np.sign(leads).mean() + 1) / 2)


def compute_concordance(scores: NDArray, real: NDArray) -> float:
    """Return the share of the pairs with unequal `real` values that `scores` put in that order, with a tie as half.

    Cases in which either is NaN are left out. With no such pair, it is NaN.
    """
    from scipy.stats import kendalltau

    is_known = np.isfinite(scores) & np.isfinite(real)
    score_pairs = _count_unequal_pairs(scores[is_known])
    real_pairs = _count_unequal_pairs(real[is_known])
    if not real_pairs:
        return np.nan
    if not score_pairs:
        return CHANCE
    # Kendall's tau-b is (concordant - discordant) / sqrt(score_pairs * real_pairs).
    tau = kendalltau(scores[is_known], real[is_known]).statistic
    return float(1 + tau * np.sqrt(score_pairs / real_pairs)) / 2


def _count_unequal_pairs(values: NDArray) -> int:
    counts = np.unique(values, return_counts=True)[1]
    return int(len(values) ** 2 - counts @ counts) // 2


def compute_rouge(text: str, reference: str) -> dict[str, float]:
    """Return the F1 of ROUGE-1, ROUGE-2 and ROUGE-L (Lin, 2004), on words in lower case and without stemming."""
    words = split_words(text)
    reference_words = split_words(reference)
    bigrams = Counter(pairwise(words))
    reference_bigrams = Counter(pairwise(reference_words))
    word_count = len(words) + len(reference_words)
    return {
        "rouge_1": _f1((Counter(words) & Counter(reference_words)).total(), word_count),
        "rouge_2": _f1((bigrams & reference_bigrams).total(), bigrams.total() + reference_bigrams.total()),
        "rouge_l": _f1(LCSseq.similarity(words, reference_words), word_count),
    }


def _f1(shared_count: int, both_lengths: int) -> float:
    return 2 * shared_count / both_lengths if shared_count else 0.0


def count_terms(documents: Sequence[Sequence[str]]) -> sparse.csr_array:
    """Return how often each document has each term, with the shape (documents, terms)."""
    columns: dict[str, int] = {}
    indices = [columns.setdefault(term, len(columns)) for terms in documents for term in terms]
    rows = np.repeat(np.arange(len(documents)), [len(terms) for terms in documents])
    shape = (len(documents), len(columns) or 1)
    return sparse.csr_array((np.ones(len(indices)), (rows, np.array(indices, int))), shape=shape)


def compute_entropy(counts: sparse.csr_array) -> float:
    """Return the entropy, in bits, of the terms of all the documents together. With no term it is NaN."""
    totals = counts.sum(axis=0)
    return float(entr(totals / totals.sum()).sum() / np.log(2)) if totals.any() else np.nan


def compute_diversity(counts: sparse.csr_array) -> float:
    """Return 1 less the mean cosine of two documents' counts. Under two documents with a term, it is NaN."""
    norms = np.sqrt(counts.power(2).sum(axis=1))
    count = np.count_nonzero(norms)
    if count < 2:
        return np.nan
    total = counts.T @ np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)
    return float(np.clip(1 - (total @ total - count) / (count * (count - 1)), 0, 1))
