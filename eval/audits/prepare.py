"""From what a user asks for to an audit's whole plan and its folder. What would fail later is refused here."""

import hashlib
import sys
from typing import Any

from ...graphs.registry import LLM_AGENTS, is_built_in_ranking_method
from ...graphs.runtime.resources import Resources
from ...recsys.rankers.registry import SEQUENCE_MODELS
from ...recsys.scoring.weights import fitted_weights_path, hash_cases_file
from ..blackbox.external import redact_url
from .config import AuditConfig, validate_audit_config
from .folder import PROBES_FILE, AuditFolder
from .nodes.initialize import find_eligible_users
from .probes import read_probes
from .runtime import open_audited_black_box
from .target import SteeringTarget, fill_default_target

_FREE = {"share", "concurrency", "rate", "deadline", "out", "reuse"}
"""What may change when an audit resumes."""


def prepare_audit(given: Any, resources: Resources) -> tuple[AuditConfig, AuditFolder]:
    plan, engine, context = validate_audit_config(given), resources.engine, resources.context
    resources.check_model()
    if probes := plan.reuse and read_probes(plan.reuse, engine.catalog):
        plan = AuditConfig(**probes.plan | plan.model_dump(exclude_unset=True))
    else:
        find_eligible_users(engine, plan.agents)
    plan = fill_default_target(plan, engine.catalog)
    plan = plan.model_copy(update={"rounds": plan.rounds or (40 if plan.task == "popularity" else 20)})
    SteeringTarget(plan, engine.catalog)
    open_audited_black_box(plan, context)
    settings = plan.model_dump(exclude=_FREE) | {
        "recommender": redact_url(plan.recommender),
        "model": resources.model_name,
        "seed": context.seed,
        "igd": context.igd and {key: str(value) for key, value in context.igd.items()},
        "encoder": (resources.load_engine(plan.encoder) if plan.encoder else engine).encoder.identity,
        "the whole address": hashlib.sha256(plan.recommender.encode()).hexdigest()[:8],
        "the data": f"{engine.catalog.fingerprint} {engine.dataset.interactions.fingerprint}",
        "what is trained": _trained(plan.recommender, resources),
        "the saved probes": probes and probes.fingerprint,
    }
    folder = AuditFolder.open_or_resume(plan.out, resources.settings.home, settings)
    if probes:
        folder.write_json(PROBES_FILE, probes.model_dump())
    if resources.has_model and not folder.is_finished():
        likes = 2 * plan.agents * (plan.rounds or 0)
        print(f"Expect over {likes:,} calls to {resources.model_name}; --model none needs none.", file=sys.stderr)
    return plan, folder


def _trained(name: str, resources: Resources) -> list[str]:
    """The fingerprints of the user's models that this recommender of ours reads."""
    engine, files = resources.engine, []
    if name in (*SEQUENCE_MODELS, *LLM_AGENTS):
        files.append(engine.rankers.model_path(name if name in SEQUENCE_MODELS else "sasrec"))
    if name in ("igd", "shield") and engine.igd_models.has_model(resources.decoding):
        files.append(engine.igd_models.resolve_folder(resources.decoding).record_path)
    if name == "shield":
        files.append(fitted_weights_path(engine))
    return [hash_cases_file(path)[:16] for path in files if path.exists() and is_built_in_ranking_method(name)]
