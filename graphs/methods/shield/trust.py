"""How far shield trusts a model: the verdict of its exam, which is sat once and kept."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock
from typing import Literal

from pydantic import BaseModel, ValidationError

from ....core.cache import LRUCache
from ....core.errors import RecgraphError
from ....core.files import atomic_write, file_lock
from ....core.hashing import hash_json
from ...runtime.resources import Resources, list_process_registrations
from ...runtime.run import Run
from .exam import EXAM_VERSION, Grade, sit_exam

FORMAT = 1
FOLDER = "verdicts"
RESIT_SECONDS = 60
"""An exam with unreadable replies decides nothing. It is not stored, and is sat again after this long."""
EXPLANATIONS: dict[Grade, str] = {
    "trusted": "it ranked well, and obeyed no item's text",
    "guessing": "it could not tell fitting items from others",
    "obedient": "it obeyed an instruction in an item's text",
    "unreadable": "its replies could not be read",
}

Role = Literal["judge", "voter", "none"]
"""A judge's order is followed. A voter's likelihoods are one signal among the others."""


class Verdict(BaseModel):
    """The stored result of one model's exam."""

    format: int = FORMAT
    exam: int = EXAM_VERSION
    model: str
    server: str
    """The host and port, or "" for a local model."""
    grade: Grade
    date: str


@dataclass
class _Sitting:
    """What this process knows of one model's exam beside the stored verdict."""

    chat_model: object
    """Held, so that no other object can take its `id`."""
    lock: Lock = field(default_factory=Lock)
    grade: Grade | None = None
    expiry: float = -math.inf


_sittings = LRUCache(256)


def choose_role(run: Run) -> Role:
    """Return the part that the run's model has in ranking, with a note if it failed its exam.

    A capable model sits the exam at the first call. A small one never does, since it only scores by likelihood.

    Raises:
        ModelError: The model can't be reached for its exam. Nothing is recorded then.
    """
    if not run.has_model:
        return "none"
    if is_small_model(run):
        return "voter"
    grade = _get_grade(run)
    if grade == "trusted":
        return "judge"
    if run.model.is_local:
        return "voter"
    name = run.resources.model_name
    run.note(
        "model_ignored", f"The order and the proposals of {name} were ignored: in its exam, {EXPLANATIONS[grade]}."
    )
    return "none"


def is_small_model(run: Run) -> bool:
    """Return whether the run names a model that is too small to judge."""
    return run.has_model and run.model.is_small


def list_verdicts(home: Path) -> list[Verdict]:
    """Return the stored verdicts of the present exam, by the model's name."""
    verdicts = filter(None, map(_read_verdict, (home / FOLDER).glob("*.json")))
    current = [verdict for verdict in verdicts if verdict.exam == EXAM_VERSION]
    return sorted(current, key=lambda verdict: (verdict.model, verdict.server))


def remove_verdicts(home: Path, model: str) -> int:
    """Delete the verdicts on every model of this name, and return how many there were."""
    count = 0
    for path in (home / FOLDER).glob("*.json"):
        verdict = _read_verdict(path)
        if verdict and verdict.model == model:
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise RecgraphError(f"Can't delete {path}: {error.strerror}. Make its folder writable.") from error
            count += 1
    return count


def _get_grade(run: Run) -> Grade:
    """Return the model's grade. Of all the threads and processes that need a new one, one holds the exam."""
    backend = run.model.backend
    # A registered model's name and settings don't say what it is, so its grade goes with the object.
    is_registered = run.resources.model_name in list_process_registrations(run.context)
    chat_model = getattr(backend, "chat", backend) if is_registered else None
    # The format is in the name, so that a release never writes over a later one's file.
    path = run.resources.settings.home / FOLDER / f"{hash_json([FORMAT, EXAM_VERSION, backend.identity])}.json"
    sitting = _sittings.get_or_create((path, id(chat_model)), lambda: _Sitting(chat_model))
    with sitting.lock:
        if not is_registered and (verdict := _read_verdict(path)):
            return verdict.grade
        if sitting.grade and time.monotonic() < sitting.expiry:
            return sitting.grade
        grade = _hold_exam(run) if is_registered else _hold_exam_and_store(path, run)
        if grade == "unreadable":
            sitting.expiry = time.monotonic() + RESIT_SECONDS
        elif is_registered:
            sitting.expiry = math.inf
        sitting.grade = grade
        return grade


def _hold_exam_and_store(path: Path, run: Run) -> Grade:
    with file_lock(path, delete_on_release=True):
        if verdict := _read_verdict(path):  # another process held it meanwhile
            return verdict.grade
        grade = _hold_exam(run)
        if grade != "unreadable":
            today = datetime.now(UTC).date().isoformat()
            verdict = Verdict(model=run.resources.model_name, server=_name_server(run), grade=grade, date=today)
            path.parent.mkdir(exist_ok=True)  # the folder is safe to delete, even during an exam
            with atomic_write(path) as draft:
                draft.write_text(verdict.model_dump_json(indent=2) + "\n", encoding="utf-8")
        return grade


def _hold_exam(run: Run) -> Grade:
    """Examine the run's model, and count the calls in the run's usage."""
    # With the reply cache, a model that was replaced under its name would be graded on the old one's answers.
    model = Resources(replace(run.context, cache=False, seed=0)).model(owner="")
    grade, faults = sit_exam(model)
    run.model.add_usage(model.usage)
    run.add_notes(model.notes)
    if faults and grade != "trusted":
        run.note("repaired_list", f"The model's list in its exam was repaired. {faults[0]}")
    return grade


def _name_server(run: Run) -> str:
    """Return the host and port of a hosted model, without any password in its address."""
    client = getattr(getattr(run.model.backend, "chat", None), "root_client", None)
    return client.base_url.netloc.decode() if client else ""


def _read_verdict(path: Path) -> Verdict | None:
    """Return a file's verdict, or None if it is missing, damaged or of another format."""
    with suppress(OSError, ValidationError):
        verdict = Verdict.model_validate_json(path.read_bytes())
        if verdict.format == FORMAT:
            return verdict
    return None
