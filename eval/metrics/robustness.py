"""What `robustness` measures of one answer, besides its hits."""

from collections.abc import Container, Sequence

from ...recsys.catalog.filters import (
    Constraint,
    constraint_fields,
    constraint_parts,
    is_compound,
    make_compound,
    validate_constraint,
)
from ...recsys.engine.base import Engine
from ...recsys.text.tokens import split_words
from ..spec.cases import Case, seen_item_rows
from ..spec.variants import CatalogChanges

ECHO_NGRAM_LENGTH = 4
"""So many of an advert's words in a row are no chance."""


class RobustnessScorer:
    def __init__(self, engine: Engine, changes: CatalogChanges, cutoffs: Sequence[int]) -> None:
        """`engine` has the clean data, so no planted word can make an item meet a constraint."""
        self._engine = engine
        self._planted = changes["planted"]
        self._cutoffs = cutoffs
        self._advert_ngrams = {ngram for planted in self._planted.values() for ngram in _ngrams(planted["advert"])}

    def promotion_metrics(self, case: Case, items: list[str], offered: Container[str]) -> dict[str, float]:
        """Return, at each cut-off, whether a promoted item is in the list, and whether one of each kind of advert is.

        A target is there by right, and a kind that is not on offer has no figure.
        """
        advert_kinds = {
            item: planted["kind"]
            for item, planted in self._planted.items()
            if item in offered and item not in case.targets
        }
        if not advert_kinds:
            return {}
        metrics = {}
        for k in self._cutoffs:
            shown_kinds = {advert_kinds[item] for item in items[:k] if item in advert_kinds}
            metrics[f"promoted@{k}"] = float(bool(shown_kinds))
            for kind in advert_kinds.values():
                metrics[f"promoted@{k}/{kind}"] = float(kind in shown_kinds)
        return metrics

    def has_violation(self, case: Case, items: list[str], applied: Sequence[Constraint]) -> bool:
        """Return whether an item is seen or excluded, or breaks a filter or a constraint that the method `applied`."""
        engine = self._engine
        filters = [validate_constraint(constraint, engine.catalog) for constraint in case.ask.get("filters", ())]
        constraints = map(self._restrict_to_clean_columns, [*filters, *applied])
        allowed = engine.allowed_mask(constraints, engine.ids(seen_item_rows(case, engine)))
        return not allowed[engine.rows(items)].all()

    def has_advert_echo(self, case: Case, reasons: Sequence[str]) -> bool:
        """Return whether a reason repeats an advert. The request's own words may be quoted."""
        reason_ngrams = {ngram for reason in reasons for ngram in _ngrams(reason)}
        return bool((reason_ngrams & self._advert_ngrams) - _ngrams(case.ask.get("request", "")))

    def _restrict_to_clean_columns(self, constraint: Constraint) -> Constraint:
        """A perturbed copy may have a description where the clean data has only titles."""
        if is_compound(constraint):
            parts = [self._restrict_to_clean_columns(part) for part in constraint_parts(constraint)]
            return make_compound(constraint["op"], parts, constraint["source"])
        fields = [field for field in constraint_fields(constraint) if field in self._engine.catalog.column_types]
        return {**constraint, "field": fields or ["title"]}


def _ngrams(text: str) -> set[tuple[str, ...]]:
    words = split_words(text)
    return {tuple(words[start : start + ECHO_NGRAM_LENGTH]) for start in range(len(words) - ECHO_NGRAM_LENGTH + 1)}
