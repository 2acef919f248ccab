"""From a plan to a run's folder: a new one, or the one that an earlier try left."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from importlib.metadata import version
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from ..core.errors import RecgraphError, choices
from ..core.files import locked, replacing
from ..graphs.registry import NEED_A_MODEL, is_baseline, method
from ..graphs.resources import Resources
from .benchmarks.trial import Trial
from .candidates import chosen_cases, in_words
from .folder import CASES, FORMAT, RUN, RunFolder
from .plan import Plan, flag
from .protocol import Census

_FREE = {"baseline", "concurrency", "max_cost", "out", "cases"}
"""What may change when a run resumes. The file of cases may move, as the fingerprint covers what it holds."""
_HOSTED_CONCURRENCY = 8


def open_run(plan: Plan, resources: Resources) -> RunFolder:
    methods = list(dict.fromkeys([*plan.methods, *filter(None, [plan.retriever])]))
    model = _checked_model(methods, plan, resources)
    trial: Trial = import_module(f".benchmarks.{plan.benchmark.replace('-', '_')}", __package__).prepare(
        plan, resources
    )
    context = resources.context
    engine, cutoffs = Resources(replace(context, data=trial.data)).engine, sorted(set(plan.k or trial.cutoffs))
    named = context.data or (plan.benchmark == "instructrec" and plan.cases) or resources.settings.data
    census = Census(engine, cutoffs)
    with TemporaryDirectory() as scratch:
        with (cases := Path(scratch, CASES)).open("w", encoding="utf-8") as file:
            file.writelines(census.lines(chosen_cases(trial, plan, engine, context.seed)))
        protocol = {
            "benchmark": plan.benchmark,
            "data": Path(named).resolve().name,
            "model": model,
            "seed": context.seed,
            **trial.protocol,
            "candidates": in_words(trial, plan, census.has_candidates),
            "seen_items": "never recommended",
            "ties": "equal times keep the file's order; a baseline's equal scores are shuffled",
            **census.protocol(),
            "cutoffs": cutoffs,
            "headline": _headline(trial, cutoffs, census.protocol()["candidate_count"]),
            "concurrency": concurrency(plan, model),
            "version": version("recgraph"),
            "caveats": [*trial.caveats, *census.caveats(), *(own["message"] for own in engine.dataset.notes)],
        }
        settings = plan.model_dump(exclude=_FREE) | {
            "model": model,
            "seed": context.seed,
            "profile_rounds": context.profile_rounds,
            "encoder": engine.encoder.identity,
            "data or cases": protocol["fingerprint"],
            "trained models": _trained(engine.models) if engine.dataset.training_seed is None else {},
        }
        baseline = plan.baseline or plan.retriever or methods[0]
        about = {
            "settings": settings,
            "methods": methods,
            "baseline": baseline,
            "data": trial.data,
            "protocol": protocol,
        }
        return _settled(_place(plan, settings, resources.settings.home), {"format": FORMAT, **about}, cases)


def concurrency(plan: Plan, model: str) -> int:
    return plan.concurrency or (1 if model == "none" or model.startswith("local:") else _HOSTED_CONCURRENCY)


def _checked_model(methods: list[str], plan: Plan, resources: Resources) -> str:
    """Refuse what would fail later, before anything slow is done."""
    for name in methods:
        graph = method(name)
        if not hasattr(graph, "invoke") and not callable(graph):
            raise RecgraphError(f"{name} is a {type(graph).__name__}. Name a compiled graph or a function.")
        if name in NEED_A_MODEL and not resources.has_model:
            raise RecgraphError(f"{name} needs a model, and the model is 'none'. Name one, or leave {name} out.")
    if plan.baseline and plan.baseline not in methods:
        raise RecgraphError(
            f"The baseline {plan.baseline!r} is not among the methods. {choices(plan.baseline, methods)}"
        )
    if all(is_baseline(name) for name in methods):
        return "none"
    resources.check_model()
    return resources.model_name


def _headline(trial: Trial, cutoffs: list[int], candidates: int | None) -> list[str]:
    """The benchmark's own, or else the deepest cut-off that a list can still miss at."""
    own = [name for name in trial.headline if "@" not in name or int(name.partition("@")[2]) in cutoffs]
    first, last = cutoffs[0], cutoffs[-1]
    if candidates and candidates <= last:
        return own or [f"hr@{first}", f"ndcg@{last}", f"mrr@{last}"]
    return own or list(dict.fromkeys([f"ndcg@{last}", f"hr@{last}", f"hr@{first}"]))


def _trained(models: Path) -> dict[str, str]:
    files = [path for path in sorted(models.glob("*")) if path.name in ("sasrec.safetensors", "shield.json")]
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest()[:16] for path in files}


def _place(plan: Plan, settings: dict[str, Any], home: Path) -> Path:
    """Under home, the same command resumes an unfinished run, and never reports a finished one again: the code of a
    method may have changed since."""
    if plan.out:
        return Path(plan.out).expanduser().absolute()
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:8]
    places: Iterator[Path] = (home / "runs" / f"{plan.benchmark}-{digest}-{number}" for number in count(1))
    return next(path for path in places if not (path / RUN).exists() or not RunFolder(path).is_finished())


def _settled(path: Path, about: dict[str, Any], cases: Path) -> RunFolder:
    folder = RunFolder(path)
    _check_free(folder, about["settings"])
    with locked(path / f".{RUN}", remedy="Name a folder that you can write to with --out."):
        _check_free(folder, about["settings"])
        folder.write(RUN, [{**about, "id": folder.about["id"] if (path / RUN).exists() else uuid4().hex}])
        if not (path / CASES).exists():
            with replacing(path / CASES) as draft:
                shutil.copyfile(cases, draft)
    return RunFolder(path)


def _check_free(folder: RunFolder, settings: dict[str, Any]) -> None:
    path, remedy = folder.path, "Nothing was changed. Name a new folder with --out"
    if (path / RUN).exists():
        earlier = folder.about["settings"]
        for name, value in settings.items():
            if (before := earlier.get(name)) != value:
                what = name if " " in name or name in ("benchmark", "encoder", "profile_rounds") else flag(name)
                raise RecgraphError(
                    f"{path} holds a run with other settings: {what} was {before!r}, and is now {value!r}. "
                    f"{remedy}, or repeat the run's own settings."
                )
    elif path.is_file() or any(not own.name.startswith(".") for own in path.glob("*")):
        raise RecgraphError(f"{path} is neither empty nor a run's folder. {remedy}.")
