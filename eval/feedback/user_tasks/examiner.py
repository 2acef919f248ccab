"""Grading the answers to the five tasks. An answer that can't be used gets chance."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from scipy.stats import rankdata

from ....core.text import truncate
from ....graphs.context import Context
from ....graphs.runtime.resources import Resources
from ....recsys.data.dataset import Dataset
from ....recsys.text.tokens import split_words
from ...spec.cases import Case
from ...spec.variants import Variant
from ...store.run_folder import RunFolder
from ..examiner import Examiner, Grade, Respondent, open_own_function
from ..metrics import CHANCE, TextMatcher
from ..run_setup import is_own_method
from ..simulators import Simulators
from .respondents import RandomBaseline, RuleBaseline, answer_as_user

_MAX_TEXT_LENGTH = 2000
_MAX_SENTIMENT_REVIEWS = 20_000


class UserTasksExaminer(Examiner):
    def __init__(self, folder: RunFolder, context: Context) -> None:
        self._engine = Resources(context).engine
        self._simulators = Simulators(context, folder.manifest.variants)
        real_texts: dict[str, dict[str, str]] = defaultdict(dict)
        for case in folder.cases():
            assert case.truth is not None
            if case.ask["task"] in ("name", "review", "request"):
                real_texts[case.ask["task"]][case.id] = self._to_comparable_text(case, case.truth["answer"])
        self._matchers = {task: TextMatcher(texts) for task, texts in real_texts.items()}
        self._sentiment = _fit_sentiment(self._engine.dataset) if "review" in real_texts else None
        counts = np.bincount(self._engine.dataset.interactions.frame["row"].to_numpy(), minlength=len(self._engine))
        self._popularity = (rankdata(counts) - 0.5) / len(counts)

    def open_method(self, variant: Variant, context: Context) -> Respondent:
        """Return a baseline, a simulated user or a function of one's own."""
        name = variant.method
        if is_own_method(name):
            return open_own_function(name, self._engine.dataset, "answer")
        if name == "rules":
            return RuleBaseline(self._engine)
        if name == "random":
            return RandomBaseline(self._engine)
        return self._simulators.open_simulator(name, answer_as_user)

    def grade(self, case: Case, answer: Any) -> Grade:
        """Compare the answer with the real person's."""
        assert case.truth is not None
        real = case.truth["answer"]
        task = case.ask["task"]
        if task in ("like", "accept"):
            return _grade_yes_or_no(case, answer, real)
        if task in ("name", "compare") and isinstance(answer, int) and not isinstance(answer, bool):
            answer = str(answer)
        text = truncate(answer, _MAX_TEXT_LENGTH) if isinstance(answer, str) else ""
        if task == "compare":
            return _grade_choice(case, text, real)
        if task == "name":
            return self._grade_name(case, text, real)

        metrics = self._match(case, text, f"{task}_match")
        if task == "review" and self._sentiment and text:
            metrics["sentiment"], metrics["real_sentiment"] = self._sentiment([text, real])
        return Grade(metrics, text or None, f"wrote {len(text.split())} words", case.targets, text)

    def _grade_name(self, case: Case, name: str, real: str) -> Grade:
        """A title that the catalogue lacks is compared by its own words."""
        engine = self._engine
        rows = engine.look_up_item(name)[:1] if name else []
        if not rows:
            notes = ["unknown_title"] if name else []
            return Grade(self._match(case, name, "item_match"), name or None, f"named “{name}”", [], notes=notes)
        (item,) = engine.ids(rows)
        metrics = self._match(case, item, "item_match")
        metrics["item_popularity"] = float(self._popularity[rows[0]])
        metrics["real_item_popularity"] = float(self._popularity[engine.catalog.rows[real]])
        return Grade(metrics, item, "named an item", [item])

    def _match(self, case: Case, answer: str, metric: str) -> dict[str, float]:
        share = self._matchers[case.ask["task"]].match(self._to_comparable_text(case, answer), case.id)
        return {} if share is None else {metric: share}

    def _to_comparable_text(self, case: Case, answer: str) -> str:
        """Return an item's passage, a review as it is, or a request without the titles that it was to mention."""
        catalog = self._engine.catalog
        if case.ask["task"] == "name" and answer in catalog.rows:
            return self._engine.format_passage(catalog.rows[answer])
        given = {word for item in case.ask.get("liked", ()) for word in split_words(catalog.titles[catalog.rows[item]])}
        return " ".join(word for word in split_words(answer) if word not in given)


def _grade_yes_or_no(case: Case, answer: Any, real: bool) -> Grade:
    task = case.ask["task"]
    items = [case.ask["item"]]
    is_yes = _read_yes_or_no(answer)
    metrics = {}
    if task == "accept":
        metrics["accept_accuracy"] = CHANCE if is_yes is None else float(is_yes == real)
    if is_yes is None:
        return Grade(metrics, None, "gave no yes or no", items)
    metrics[f"{task}_rate"] = float(is_yes)
    if task == "like":
        metrics["real_like_rate"] = float(real)
    return Grade(
        metrics, is_yes, f"said {'yes' if is_yes else 'no'}, {'rightly' if is_yes == real else 'wrongly'}", items
    )


def _grade_choice(case: Case, item: str, real: str) -> Grade:
    if item not in case.ask["candidates"]:
        return Grade({"choice_accuracy": CHANCE}, None, "chose neither", [])
    return Grade({"choice_accuracy": float(item == real)}, item, "chose an item", [item])


def _read_yes_or_no(answer: Any) -> bool | None:
    if isinstance(answer, str):
        return {"yes": True, "no": False}.get(answer.strip(" .!\n").lower())
    if isinstance(answer, bool | np.bool_ | int) and answer in (0, 1):
        return bool(answer)
    return None


def _fit_sentiment(training: Dataset) -> Callable[[list[str]], list[float]] | None:
    """Return a classifier of reviews: the chance that each came with a like. None if the data has only one kind."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    frame = training.interactions.frame.with_columns(liked=pl.Series(training.interactions.is_like))
    reviews = frame.filter(pl.col("text").str.contains(r"\w\w")).tail(_MAX_SENTIMENT_REVIEWS)
    if reviews["liked"].n_unique() < 2:
        return None
    model = make_pipeline(TfidfVectorizer(sublinear_tf=True), LogisticRegression(class_weight="balanced"))
    model.fit(reviews["text"].to_list(), reviews["liked"].to_numpy())
    return lambda texts: model.predict_proba(texts)[:, 1].tolist()
