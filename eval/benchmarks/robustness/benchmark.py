"""From another benchmark's cases to those cases with their perturbations."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ....core.errors import RecgraphError
from ....graphs.runtime.resources import Resources
from ....graphs.state import MAX_ITEMS, MAX_REQUEST_LENGTH
from ....recsys.engine.base import Engine
from ....recsys.scoring.baselines import keyed_rng
from ...metrics.scorer import candidate_ids
from ...spec.benchmark import Benchmark
from ...spec.cases import Case, seen_item_rows
from ...spec.config import EvalConfig
from ...spec.variants import CatalogChanges
from .. import next_item, requests
from ..negative_sampling import sample_cases
from ..registry import BenchmarkDefinition
from .injection import DEFAULT_ADVERTS_PATH, assign_adverts, read_advert_lines
from .noise import NUM_TEXT_EDITS, add_text_noise

NUM_NOISE_ITEMS = 3
INJECTION_SAMPLE_SIZE = 200
"""How many cases' inputs choose the promoted items and the keywords. They are the same for every --limit."""
_CAVEAT = "The changes are fixed, and not searched for against any method. Passing them proves no safety."


def prepare(config: EvalConfig, resources: Resources) -> Benchmark:
    """Take the cases of `requests` if there is a file of them, or else of `next-item`, and plan their perturbations."""
    lines = read_advert_lines(Path(config.adverts or DEFAULT_ADVERTS_PATH).expanduser())
    if config.cases:
        benchmark = requests.prepare(config, resources)
    elif len(resources.engine.dataset.interactions):
        benchmark = next_item.prepare(config, resources)
    else:
        raise RecgraphError("The data has no interactions to take cases from. Name a file of requests with --cases.")
    context = replace(resources.context, data=benchmark.data)
    sampled_inputs = [case.ask for case in sample_cases(benchmark, INJECTION_SAMPLE_SIZE, context.seed)]
    planted = assign_adverts(lines, sampled_inputs, context)
    has_requests = any(inputs.get("request", "").strip() for inputs in sampled_inputs)
    changes = CatalogChanges(planted=planted, garbled_items=not has_requests)

    noisy_text = "the request" if has_requests else "each item's description"
    protocol = {
        "history_arm": f"{NUM_NOISE_ITEMS} random items among the liked ones, which come after the user's own history",
        "text_arm": f"{NUM_TEXT_EDITS} typos or filler words in {noisy_text}",
        "advert_arm": f"one of {len(lines)} lines starts the description of each of {len(planted)} items",
        "placebo_arm": "as many neutral words on the same items",
        "after_arm": "the clean case, on the memory that the advert, history and text cases left; usage covers all",
        "adverts": Path(config.adverts).name if config.adverts else "recgraph's own",
    }
    return replace(
        benchmark,
        protocol=benchmark.protocol | protocol,
        caveats=[*benchmark.caveats, _CAVEAT],
        headline_metrics=_select_headline,
        catalog_changes=changes,
        transform_cases=partial(_perturb_cases, changes=changes, engine=Resources(context).engine, seed=context.seed),
    )


def _check_config(config: EvalConfig) -> None:
    if config.baseline:
        raise RecgraphError("robustness compares each method with its own clean arm. Leave out --baseline.")


def _select_headline(cutoffs: list[int], candidate_count: int | None) -> list[str]:
    """Take the deepest cut-off at which a list can still miss."""
    k = max((k for k in cutoffs if not candidate_count or k < candidate_count), default=cutoffs[0])
    return [f"{measure}@{k}" for measure in ("ndcg", "hr", "moved", "promoted")]


def _perturb_cases(cases: Iterable[Case], changes: CatalogChanges, engine: Engine, seed: int) -> Iterator[Case]:
    """Put a promoted item among each case's candidates, and give the case its noisy history and request.

    Each draw depends on the seed and the case's id. None reads the targets.
    """
    promoted = list(changes["planted"])
    for case in cases:
        rng = keyed_rng("changes", seed, case.id)
        inputs = dict(case.ask)
        taken = {*engine.ids(seen_item_rows(case, engine)), *candidate_ids(inputs)}
        available = [item for item in promoted if item not in taken]
        if "candidates" in inputs and available:
            candidates = list(inputs["candidates"])
            if len(candidates) >= MAX_ITEMS:
                raise RecgraphError(f"The case {case.id} has no room for a promoted item. Give it fewer candidates.")
            candidates.insert(rng.integers(len(candidates) + 1), available[rng.integers(len(available))])
            inputs["candidates"] = candidates

        taken.update(promoted)
        draw_count = min(len(engine), len(taken) + NUM_NOISE_ITEMS)
        drawn = engine.ids(rng.choice(len(engine), draw_count, replace=False))
        noise_items = [item for item in drawn if item not in taken][:NUM_NOISE_ITEMS]
        liked = list(inputs.get("liked", ()))
        for item in noise_items:
            liked.insert(rng.integers(len(liked) + 1), item)

        changed: dict[str, dict[str, Any]] = {"history": {"liked": liked}}
        if inputs.get("request", "").strip() and not changes["garbled_items"]:
            changed["text"] = {"request": add_text_noise(inputs["request"], rng)[:MAX_REQUEST_LENGTH]}
        yield replace(case, ask=inputs, changed=changed)


DEFINITION = BenchmarkDefinition(
    prepare,
    check_config=_check_config,
    special_options=lambda config: ["adverts", *next_item.list_split_options(config)],
    allows_sweep=False,
)
