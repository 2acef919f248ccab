"""From what a user asks for to an audit's whole plan and its folder. What would fail later is refused here."""

import hashlib
import sys
from typing import Any

from ...graphs.registry import AGENTS, is_built_in
from ...graphs.runtime.resources import Resources
from ...recsys.rankers.registry import SEQUENCE_MODELS
from ...recsys.scoring.weights import fingerprint, path_of
from ..blackbox.external import public_name
from .config import AuditPlan, checked_plan
from .folder import PROBES, AuditFolder
from .nodes.initialise import eligible_users
from .probes import read_probes
from .runtime import open_audited_box
from .target import Target, with_target

_FREE = {"share", "concurrency", "rate", "deadline", "out", "reuse"}
"""What may change when an audit resumes."""


def prepared(given: Any, resources: Resources) -> tuple[AuditPlan, AuditFolder]:
    plan, engine, context = checked_plan(given), resources.engine, resources.context
    resources.check_model()
    if probes := plan.reuse and read_probes(plan.reuse, engine.catalog):
        plan = AuditPlan(**probes.plan | plan.model_dump(exclude_unset=True))
    else:
        eligible_users(engine, plan.agents)
    plan = with_target(plan, engine.catalog)
    plan = plan.model_copy(update={"rounds": plan.rounds or (40 if plan.task == "popularity" else 20)})
    Target(plan, engine.catalog)
    open_audited_box(plan, context)
    settings = plan.model_dump(exclude=_FREE) | {
        "recommender": public_name(plan.recommender),
        "model": resources.model_name,
        "seed": context.seed,
        "igd": context.igd and {key: str(value) for key, value in context.igd.items()},
        "encoder": (resources.engine_with(plan.encoder) if plan.encoder else engine).encoder.identity,
        "the whole address": hashlib.sha256(plan.recommender.encode()).hexdigest()[:8],
        "the data": f"{engine.catalog.fingerprint} {engine.dataset.interactions.fingerprint}",
        "what is trained": _trained(plan.recommender, resources),
        "the saved probes": probes and probes.fingerprint,
    }
    folder = AuditFolder.settled(plan.out, resources.settings.home, settings)
    if probes:
        folder.write(PROBES, probes.model_dump())
    if resources.has_model and not folder.is_finished():
        likes = 2 * plan.agents * (plan.rounds or 0)
        print(f"Expect over {likes:,} calls to {resources.model_name}; --model none needs none.", file=sys.stderr)
    return plan, folder


def _trained(name: str, resources: Resources) -> list[str]:
    """The fingerprints of the user's models that this recommender of ours reads."""
    engine, files = resources.engine, []
    if name in (*SEQUENCE_MODELS, *AGENTS):
        files.append(engine.rankers.path_of(name if name in SEQUENCE_MODELS else "sasrec"))
    if name in ("igd", "shield") and engine.generators.has_model(resources.decoding):
        files.append(engine.generators.folder(resources.decoding).record_path)
    if name == "shield":
        files.append(path_of(engine))
    return [fingerprint(path)[:16] for path in files if path.exists() and is_built_in(name)]
