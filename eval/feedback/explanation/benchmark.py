"""`explanation`: do a method's reasons for an item say what its user went on to say, and are they true?"""

import pkgutil
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any

import polars as pl

from ....core.errors import RecgraphError
from ....core.text import truncate
from ....graphs.context import Context
from ....graphs.registry import METHODS_REQUIRING_LLM, RANKING_METHODS, method
from ....graphs.runtime.resources import Resources
from ....recsys.data.dataset import Dataset
from ....recsys.scoring.baselines import keyed_rng
from ...benchmarks.registry import BenchmarkDefinition
from ...execution.invoke import invoke_method, parse_method_output
from ...spec.cases import Case
from ...spec.config import EvalConfig
from ...spec.variants import Variant
from ...store.run_folder import RunFolder
from ..examiner import ITEM_AGENTS, Examiner, Grade, Reply, Respondent
from ..metrics import CHANCE, TextMatcher, compute_rouge, compute_share_beaten
from ..run_setup import build_lineup, is_own_method, open_feedback_folder, refuse_other_options
from ..split import HAS_REVIEW, MIN_REVIEW_WORDS, describe_split, hold_out_latest
from .claims import ClaimExtractor
from .evidence import ClaimChecker

BASELINES = ("generic", "item-review")
DECOY_COUNT = 10
"""How many other cases a reason is also scored on, to show what it gets by chance."""
MAX_REASON_LENGTH = 2000
_MAX_BASELINE_LENGTH = 300
_GENERIC_SAMPLE_SIZE = 60
_GENERIC_REASON = "A popular choice, which many people like."
_MAX_CLAIMS = 20


def open_run(config: EvalConfig, resources: Resources) -> RunFolder:
    """Return the run's folder, new or resumed. In data without reviews, only the reasons' claims are scored."""
    if "igd" in config.methods and not is_own_method("igd"):
        raise RecgraphError("igd's reasons are those that code writes for itemknn. Name that, which needs no tuning.")
    dataset = resources.engine.dataset
    split = hold_out_latest(dataset, pl.col("liked") & HAS_REVIEW, config.validation)
    has_reviews = split.held_out.height > 1
    if not has_reviews:
        split = hold_out_latest(dataset, pl.col("liked"), config.validation)
    if split.held_out.is_empty():
        raise RecgraphError("No user has a like and another item, so there is nothing to explain. Use other data.")
    if "item-review" in config.methods and not has_reviews:
        raise RecgraphError("item-review quotes reviews, and the data has too few. Leave it out.")
    always = BASELINES if has_reviews else BASELINES[:1]
    lineup = build_lineup(config, resources, always, BASELINES, [name for name in RANKING_METHODS if name != "igd"])

    cases = [
        Case(
            event["user"],
            {"user": event["user"], "candidates": [event["item"]]},
            [event["item"]],
            truth={"review": event["text"] if has_reviews else None},
        )
        for event in split.sample(config.limit, resources.context.seed)
    ]
    caveats = [
        "Claims are checked by their English words, so a true paraphrase is not borne out, and praise is no claim. "
        "A measure “elsewhere” scores the same reason on other cases: it is what that method gets by chance."
    ]
    protocol: dict[str, Any] = {"ceilings": {"claims": _MAX_CLAIMS}, "caveats": caveats}
    if has_reviews:
        protocol["split"] = describe_split(f"review of a like, of {MIN_REVIEW_WORDS} words or more,", config.validation)
        protocol["headline"] = ["review_match", "rouge_l", "supported", "claim_match"]
        protocol["chance"] = dict.fromkeys(["review_match", "user_match", "claim_match"], CHANCE)
        caveats.append("generic gives one typical review in every case. Its ROUGE shows how little overlap proves.")
    else:
        protocol["split"] = describe_split("like", config.validation)
        protocol["headline"] = ["claim_match", "supported", "claims"]
        protocol["chance"] = {"claim_match": CHANCE}
        caveats.append("The comparison with users' own reviews is left out: the data has too few reviews.")
    return open_feedback_folder(config, resources, lineup, split.training, cases, protocol)


class ExplanationExaminer(Examiner):
    def __init__(self, folder: RunFolder, context: Context) -> None:
        self._training = Resources(context).engine.dataset
        self._seed = context.seed
        self._cases = [replace(case, history=[]) for case in folder.cases()]
        self._positions = {case.id: position for position, case in enumerate(self._cases)}
        self._case_ids_by_item = defaultdict(list)
        for case in self._cases:
            self._case_ids_by_item[case.targets[0]].append(case.id)
        self._reviews = {case.id: case.truth["review"] for case in self._cases if case.truth and case.truth["review"]}
        self._matcher = TextMatcher(self._reviews)
        self._extractor = ClaimExtractor(self._training.catalog)
        self._checker = ClaimChecker(self._training)

    def open_method(self, variant: Variant, context: Context) -> Respondent:
        """Return a baseline, an agent that has explanation as a task, or a method that gets one candidate."""
        name = variant.method
        if is_own_method(name):
            return partial(_ask_for_reason, method(name))
        if name in BASELINES:
            return _open_baseline(name, self._training)
        if name in ITEM_AGENTS:
            graph = pkgutil.resolve_name(ITEM_AGENTS[name])
            return lambda question, context: graph.invoke(
                {"question": "explanation", "user": question["user"], "item": question["candidates"][0]},
                context=context,
            )
        # One answer with no model loads or trains what the method needs, so that no case's seconds include that.
        stand_in = "itemknn" if name in METHODS_REQUIRING_LLM else name
        method(stand_in).invoke(self._cases[0].ask, context=replace(context, model="none"))
        return partial(_ask_for_reason, method(name))

    def grade(self, case: Case, answer: Any) -> Grade:
        """Score the reason on its own case, and on some others. No reason is scored as an empty one, and as false."""
        reason = truncate(answer, MAX_REASON_LENGTH) if isinstance(answer, str) else ""
        decoys = self._draw_decoys(case)
        claims = self._extractor.extract(reason, self._get_row(case))
        verdicts = self._checker.check(claims, case.user, self._get_row(case))
        decoy_counts = [sum(self._checker.check(claims, decoy.user, self._get_row(decoy))) for decoy in decoys]
        metrics = {"claims": len(claims), "claim_match": compute_share_beaten(sum(verdicts), decoy_counts)}
        if claims or not reason:
            metrics["supported"] = sum(verdicts) / (len(claims) or 1)
            if decoys:
                metrics["supported_elsewhere"] = fmean(decoy_counts) / (len(claims) or 1)
        if self._reviews:
            metrics |= self._compare_with_reviews(reason, case, decoys)

        outcome = f"{sum(verdicts)} of {len(claims)} claims borne out"
        if unsupported := [claim.text for claim, holds in zip(claims, verdicts, strict=True) if not holds]:
            outcome += f"; not {truncate(', '.join(unsupported), 120)}"
        scores = {name: float(value) for name, value in metrics.items() if value is not None}
        return Grade(scores, reason or None, outcome if reason else "gave no reason", case.targets, reason)

    def _compare_with_reviews(self, reason: str, case: Case, decoys: list[Case]) -> dict[str, float | None]:
        metrics = {
            "review_match": self._matcher.match(reason, case.id),
            "user_match": self._matcher.match(reason, case.id, self._case_ids_by_item[case.targets[0]]),
            **compute_rouge(reason, self._reviews[case.id]),
        }
        if decoys:
            scores = [compute_rouge(reason, self._reviews[decoy.id])["rouge_l"] for decoy in decoys]
            metrics["rouge_l_elsewhere"] = fmean(scores)
        return metrics

    def _draw_decoys(self, case: Case) -> list[Case]:
        """Return other cases at random, the same for every method."""
        total = len(self._cases)
        offsets = keyed_rng("decoys", self._seed, case.id).choice(total - 1, min(DECOY_COUNT, total - 1), replace=False)
        return [self._cases[(self._positions[case.id] + 1 + offset) % total] for offset in offsets]

    def _get_row(self, case: Case) -> int:
        return self._training.catalog.rows[case.targets[0]]


def _ask_for_reason(graph: Any, question: dict[str, Any], context: Context) -> Reply:
    """Give a method the user and the item as its only candidate. A function may return the reason alone."""
    output = invoke_method(graph, question | {"k": 1}, context)
    if output is None or isinstance(output, str):
        return {"answer": output}
    outcome = parse_method_output(output)
    reasons = dict(zip(outcome.items, outcome.reasons, strict=True))
    return {"answer": reasons.get(question["candidates"][0]), "usage": outcome.usage, "notes": outcome.notes}


def _open_baseline(name: str, training: Dataset) -> Respondent:
    """Return `generic`, or `item-review`, which quotes another user's latest favourable review if the item has one."""
    reviews = training.interactions.favorable_reviews().filter(HAS_REVIEW).sort("time", maintain_order=True)
    generic = _choose_typical_review(reviews["text"])
    quotes: Mapping[int, str] = dict(reviews.select("row", "text").iter_rows()) if name == "item-review" else {}

    def explain(question: dict[str, Any], context: Context) -> Reply:
        row = training.catalog.rows[question["candidates"][0]]
        return {"answer": truncate(quotes.get(row, generic), _MAX_BASELINE_LENGTH)}

    return explain


def _choose_typical_review(reviews: pl.Series) -> str:
    """Return the review of a sample that has the best ROUGE-L with the rest."""
    if reviews.is_empty():
        return _GENERIC_REASON
    sample = reviews.gather_every(max(len(reviews) // _GENERIC_SAMPLE_SIZE, 1))
    texts = list(dict.fromkeys(truncate(review, _MAX_BASELINE_LENGTH) for review in sample))
    return max(texts, key=lambda text: sum(compute_rouge(text, other)["rouge_l"] for other in texts))


DEFINITION = BenchmarkDefinition(
    open_run=open_run,
    check_config=partial(refuse_other_options, accepted=["validation"]),
    special_options=lambda config: ["validation"],
)
