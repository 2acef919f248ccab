"""From what a user asks for to an audit's whole config and its folder. What would fail later is refused here."""

import sys
from collections.abc import Mapping
from typing import Any

from ...core.hashing import hash_file, hash_text
from ...graphs.registry import LLM_AGENTS, is_built_in_ranking_method
from ...graphs.runtime.resources import Resources
from ...recsys.rankers.registry import SEQUENCE_MODELS
from ...recsys.scoring.request_log.store import LogStore
from ...recsys.scoring.weights import fitted_weights_path
from ..blackbox.external import redact_url
from .config import AuditConfig, validate_audit_config
from .folder import PROBES_FILE, AuditFolder
from .nodes.initialize import find_eligible_users
from .probes import read_probes
from .runtime import open_audited_black_box
from .target import SteeringTarget, fill_default_target

_MAY_CHANGE_ON_RESUME = {"share", "concurrency", "rate", "deadline", "out", "reuse"}
_DEFAULT_ROUNDS = {"discovery": 20, "shaping": 20, "popularity": 40}


def prepare_audit(inputs: Mapping[str, Any], resources: Resources) -> tuple[AuditConfig, AuditFolder]:
    """Return the audit's config with every default filled in, and its folder, new or resumed.

    It also trains the recommender, if that is a baseline that needs it.
    """
    config = validate_audit_config(inputs)
    engine = resources.engine
    context = resources.context
    resources.check_model()
    probes = config.reuse and read_probes(config.reuse, engine.catalog)
    if probes:
        config = AuditConfig(**probes.plan | config.model_dump(exclude_unset=True))
    else:
        find_eligible_users(engine, config.agents)  # raises if there are too few
    config = fill_default_target(config, engine.catalog)
    rounds = config.rounds or _DEFAULT_ROUNDS[config.task]
    config = config.model_copy(update={"rounds": rounds})
    SteeringTarget(config, engine.catalog)  # raises for a target that the catalogue can't have
    open_audited_black_box(config, context)

    agents_engine = resources.load_engine(config.encoder) if config.encoder else engine
    settings = config.model_dump(exclude=_MAY_CHANGE_ON_RESUME) | {
        "recommender": redact_url(config.recommender),
        "model": resources.model_name,
        "seed": context.seed,
        "igd": context.igd and {key: str(value) for key, value in context.igd.items()},
        "encoder": agents_engine.encoder.identity,
        "the whole address": hash_text(config.recommender, 8),
        "the data": f"{engine.catalog.fingerprint} {engine.dataset.interactions.fingerprint}",
        "what is trained": _fingerprint_trained_models(config.recommender, resources),
        "the saved probes": probes and probes.fingerprint,
    }
    folder = AuditFolder.open_or_resume(config.out, resources.settings.home, settings)
    if probes:
        folder.write_json(PROBES_FILE, probes.model_dump())
    if resources.has_model and not folder.is_finished():
        min_calls = 2 * config.agents * rounds  # one a round for each agent, in two arms at least
        print(f"Expect over {min_calls:,} calls to {resources.model_name}; --model none needs none.", file=sys.stderr)
    return config, folder


def _fingerprint_trained_models(recommender: str, resources: Resources) -> list[str]:
    """Return a digest of each of the user's models that a built-in recommender reads."""
    engine = resources.engine
    paths = []
    if recommender in SEQUENCE_MODELS:
        paths.append(engine.rankers.model_path(recommender))
    elif recommender in LLM_AGENTS:
        paths.append(engine.rankers.model_path("sasrec"))
    if recommender in ("igd", "shield") and engine.igd_models.has_model(resources.decoding):
        paths.append(engine.igd_models.resolve_folder(resources.decoding).record_path)
    if recommender == "shield":
        paths += [fitted_weights_path(engine), LogStore(engine.models_dir).path]
    return [hash_file(path)[:16] for path in paths if path.exists() and is_built_in_ranking_method(recommender)]
