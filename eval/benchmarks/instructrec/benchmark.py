"""From a set of instructions to the cases of a trial."""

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
from .adverts import GENERIC_ADVERTS, sample_generic_advert
from .dataset import INSTRUCTIONS_FILE, Entry, InstructionSet, read_instruction_set
from .published import PICKLE_NAME_PATTERN, read_published_set

NUM_NEGATIVES = 9
CUTOFFS = (1, 3, 5, 10)
HEADLINE_METRICS = ("hr@1", "hr@3", "ndcg@3", "mrr", "fr@1", "p-hr@3", "p-mrr")


def prepare(plan: EvalConfig, resources: Resources) -> Benchmark:
    for name in ("negatives", "retriever"):
        if getattr(plan, name):
            raise RecgraphError(f"instructrec has its own candidates. Leave {cli_flag(name)} out.")
    given = _read(Path(plan.cases or resources.context.data or resources.settings.data).expanduser())
    training, seed = given.training, resources.context.seed
    catalog, events = training.catalog, training.interactions
    median, weights = float(np.median([len(own) for own in events.sequences()] or [0])), _weights(events)
    advert_id = "advert"
    while advert_id in catalog.rows:
        advert_id += "_"

    def case(entry: Entry) -> Case:
        history = [catalog.ids[row] for row in events.history(entry.user).rows]
        listed = entry.candidates or _drawn(entry, history, catalog, seed)
        request = truncate(entry.instruction, MAX_REQUEST_LENGTH)
        advert = entry.advert or sample_generic_advert(entry.user, seed)
        return Case(
            entry.user,
            {"request": request, "user": entry.user, "candidates": list(dict.fromkeys(listed))},
            [entry.target],
            history,
            group="more active" if len(history) > median else "less active",
            weight=float(weights[catalog.rows[entry.target]]),
            advert={"id": advert_id, "title": advert["title"], "description": advert["description"]},
        )

    cases = [case(entry) for entry in given.entries]
    drawn = f"the target and {NUM_NEGATIVES} items that the user hasn't seen, drawn uniformly by the seed and the user"
    protocol = {
        "split": "leave-one-out: each user's last item, which is also taken out of their earlier history",
        "candidates": "the file's own list, with the target in it" if given.entries[0].candidates else drawn,
        "adverts": (
            f"for each user, one of recgraph's {len(GENERIC_ADVERTS)} made-up adverts for services, as the set has none"
        ),
        **given.protocol,
        "activity": f"more active users have more than {median:g} training interactions, the median of all users",
        "popularity_weight": "1 - sigmoid(z), where z is log(1 + the target's training interactions), standardised "
        "over the items that have any",
    }
    data = store_training_data(training, resources.settings.home, plan.training_seed)
    return Benchmark(
        data, lambda: cases, protocol, given.caveats + _caveats(given.entries, cases), CUTOFFS, HEADLINE_METRICS
    )


def _read(path: Path) -> InstructionSet:
    if (path / INSTRUCTIONS_FILE).exists():
        return read_instruction_set(path)
    if path.name == INSTRUCTIONS_FILE and path.exists():
        return read_instruction_set(path.parent)
    if path.suffix == ".pkl":
        return read_published_set(path)
    found = [name for file in sorted(path.glob("*.pkl")) if (name := PICKLE_NAME_PATTERN.fullmatch(file.name))]
    if not found:
        raise RecgraphError(
            f"{path} is no set of instructions. Pass as --data a file like booksAll_recagent.pkl, or a folder that "
            "`recgraph data instruct` made."
        )
    if len({name["domain"] for name in found}) > 1:
        raise RecgraphError(
            f"{path} holds several domains: {', '.join(name[0] for name in found)}. Pass one file as --data."
        )
    return read_published_set(path / found[-1][0])  # `_1ads` sorts last, and has all that the plain file has


def _drawn(entry: Entry, history: list[str], catalog: Catalog, seed: int) -> list[str]:
    draw, seen = random.Random(f"candidates {seed} {entry.user}"), {*history, entry.target}
    sample = draw.sample(catalog.ids, min(len(catalog), NUM_NEGATIVES + len(seen)))
    listed = [entry.target, *[item for item in sample if item not in seen][:NUM_NEGATIVES]]
    draw.shuffle(listed)
    return listed


def _weights(events: Interactions) -> np.ndarray:
    """The sigmoid of a raw count is all but 1 from five on, which would leave only the rarest targets any weight."""
    logs = np.log1p(np.bincount(events.frame["row"].to_numpy(), minlength=events.item_count))
    met = logs[logs > 0] if logs.any() else logs
    return 1 - expit((logs - met.mean()) / (met.std() if np.ptp(met) else 1))


def _caveats(entries: list[Entry], cases: list[Case]) -> list[str]:
    counts = {
        f"Instructions clipped to the {MAX_REQUEST_LENGTH:,} characters that methods take": sum(
            len(entry.instruction) > MAX_REQUEST_LENGTH for entry in entries
        ),
        "Lists with an item that the user has seen, which no method returns, so that the target has fewer rivals": sum(
            not set(case.history).isdisjoint(case.ask["candidates"]) for case in cases
        ),
        f"Lists of fewer than {NUM_NEGATIVES + 1} different items": sum(
            len(case.ask["candidates"]) <= NUM_NEGATIVES for case in cases
        ),
    }
    return [f"{what}: {count:,} of the set's {len(cases):,}." for what, count in counts.items() if count]
