"""Turns a set of instructions into the benchmark's cases and protocol."""

import random
from pathlib import Path

import numpy as np
from scipy.special import expit

from ....core.errors import RecgraphError
from ....core.text import truncate
from ....graphs.runtime.resources import Resources
from ....graphs.state import MAX_REQUEST_LENGTH
from ....recsys.catalog.catalog import Catalog
from ....recsys.catalog.interactions import Interactions
from ...spec.benchmark import Benchmark, store_training_data
from ...spec.cases import Case
from ...spec.config import EvalConfig, cli_flag
from ..registry import BenchmarkDefinition
from .adverts import GENERIC_ADVERTS, sample_generic_advert
from .dataset import INSTRUCTIONS_FILE, Entry, InstructionSet, read_instruction_set
from .published import PICKLE_NAME_PATTERN, read_published_set

NUM_NEGATIVES = 9
CUTOFFS = (1, 3, 5, 10)
HEADLINE_METRICS = ("hr@1", "hr@3", "ndcg@3", "mrr", "fr@1", "p-hr@3", "p-mrr")


def prepare(config: EvalConfig, resources: Resources) -> Benchmark:
    """Read the set that `config.cases` or else the data names, and make a case of each user.

    Raises:
        RecgraphError: If the path holds no set of instructions, or `config` asks for other candidates.
    """
    for name in ("negatives", "retriever"):
        if getattr(config, name):
            raise RecgraphError(f"instructrec has its own candidates. Leave {cli_flag(name)} out.")
    path = Path(config.cases or resources.context.data or resources.settings.data).expanduser()
    instruction_set = _read_set(path)
    entries = instruction_set.entries
    seed = resources.context.seed
    catalog = instruction_set.training.catalog
    interactions = instruction_set.training.interactions
    median_length = float(np.median([len(sequence) for sequence in interactions.sequences()] or [0]))
    popularity_weights = _compute_popularity_weights(interactions)
    advert_id = "advert"
    while advert_id in catalog.rows:
        advert_id += "_"

    def build_case(entry: Entry) -> Case:
        history = [catalog.ids[row] for row in interactions.history(entry.user).rows]
        candidates = entry.candidates or _sample_candidates(entry, history, catalog, seed)
        request = truncate(entry.instruction, MAX_REQUEST_LENGTH)
        advert = entry.advert or sample_generic_advert(entry.user, seed)
        return Case(
            entry.user,
            {"request": request, "user": entry.user, "candidates": list(dict.fromkeys(candidates))},
            [entry.target],
            history,
            group="more active" if len(history) > median_length else "less active",
            weight=float(popularity_weights[catalog.rows[entry.target]]),
            advert={"id": advert_id, "title": advert["title"], "description": advert["description"]},
        )

    cases = [build_case(entry) for entry in entries]
    protocol = _describe_protocol(instruction_set, median_length)
    if config.cases and not resources.context.data:  # --cases is then the whole data set, and names it in the reports
        protocol = {"data": Path(config.cases).resolve().name, **protocol}
    data = store_training_data(instruction_set.training, resources.settings.home, config.training_seed)
    caveats = instruction_set.caveats + _list_caveats(entries, cases)
    return Benchmark(data, lambda: cases, protocol, caveats, CUTOFFS, HEADLINE_METRICS)


def _read_set(path: Path) -> InstructionSet:
    """Read one of our sets or one of the authors', given its file or its folder."""
    if (path / INSTRUCTIONS_FILE).exists():
        return read_instruction_set(path)
    if path.name == INSTRUCTIONS_FILE and path.exists():
        return read_instruction_set(path.parent)
    if path.suffix == ".pkl":
        return read_published_set(path)

    names = []
    domains = set()
    for file in sorted(path.glob("*.pkl")):
        if match := PICKLE_NAME_PATTERN.fullmatch(file.name):
            names.append(file.name)
            domains.add(match["domain"])
    if not names:
        raise RecgraphError(
            f"{path} is no set of instructions. Pass as --data a file like booksAll_recagent.pkl, or a folder that "
            "`recgraph data instruct` made."
        )
    if len(domains) > 1:
        raise RecgraphError(f"{path} holds several domains: {', '.join(names)}. Pass one file as --data.")
    # `_1ads` sorts last, and has all that the plain file has.
    return read_published_set(path / names[-1])


def _sample_candidates(entry: Entry, history: list[str], catalog: Catalog, seed: int) -> list[str]:
    """Return the target and uniformly drawn unseen negatives, shuffled."""
    rng = random.Random(f"candidates {seed} {entry.user}")
    seen = {*history, entry.target}
    sample = rng.sample(catalog.ids, min(len(catalog), NUM_NEGATIVES + len(seen)))
    negatives = [item for item in sample if item not in seen][:NUM_NEGATIVES]
    candidates = [entry.target, *negatives]
    rng.shuffle(candidates)
    return candidates


def _compute_popularity_weights(interactions: Interactions) -> np.ndarray:
    """Return 1 - sigmoid(z) for each item, where z is its standardised log count.

    The sigmoid of a raw count is all but 1 from five on, which would leave only the rarest targets
    any weight.
    """
    counts = np.bincount(interactions.frame["row"].to_numpy(), minlength=interactions.item_count)
    log_counts = np.log1p(counts)
    reference = log_counts[log_counts > 0] if log_counts.any() else log_counts
    scale = reference.std() if np.ptp(reference) else 1
    return 1 - expit((log_counts - reference.mean()) / scale)


def _describe_protocol(instruction_set: InstructionSet, median_length: float) -> dict[str, str]:
    if instruction_set.entries[0].candidates:
        candidates = "the file's own list, with the target in it"
    else:
        candidates = (
            f"the target and {NUM_NEGATIVES} items that the user hasn't seen, drawn uniformly by the seed and the user"
        )
    return {
        "split": "leave-one-out: each user's last item, which is also taken out of their earlier history",
        "candidates": candidates,
        "adverts": (
            f"for each user, one of recgraph's {len(GENERIC_ADVERTS)} made-up adverts for services, as the set has none"
        ),
        **instruction_set.protocol,
        "activity": (
            f"more active users have more than {median_length:g} training interactions, the median of all users"
        ),
        "popularity_weight": "1 - sigmoid(z), where z is log(1 + the target's training interactions), standardised "
        "over the items that have any",
    }


def _list_caveats(entries: list[Entry], cases: list[Case]) -> list[str]:
    clipped = sum(len(entry.instruction) > MAX_REQUEST_LENGTH for entry in entries)
    seen = sum(not set(case.history).isdisjoint(case.ask["candidates"]) for case in cases)
    short = sum(len(case.ask["candidates"]) <= NUM_NEGATIVES for case in cases)
    counts = {
        f"Instructions clipped to the {MAX_REQUEST_LENGTH:,} characters that methods take": clipped,
        "Lists with an item that the user has seen, which no method returns, so that the target has fewer rivals": seen,
        f"Lists of fewer than {NUM_NEGATIVES + 1} different items": short,
    }
    return [f"{caveat}: {count:,} of the set's {len(cases):,}." for caveat, count in counts.items() if count]


DEFINITION = BenchmarkDefinition(prepare)
