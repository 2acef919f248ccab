"""Finding a run its folder: a new one, or the one that an earlier try left."""

import hashlib
import json
import shutil
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4

from ...core.errors import RecgraphError
from ...core.files import atomic_write, file_lock
from ..spec.config import cli_flag
from .run_folder import CASES_FILE, FORMAT_VERSION, MANIFEST_FILE, RunFolder


def run_directory(out: str | None, benchmark: str, settings: dict[str, Any], home: Path) -> Path:
    """Under home, the same command resumes an unfinished run, and never reports a finished one again: the code of a
    method may have changed since."""
    if out:
        return Path(out).expanduser().absolute()
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:8]
    places = (home / "runs" / f"{benchmark}-{digest}-{number}" for number in count(1))
    return next(path for path in places if not (path / MANIFEST_FILE).exists() or not RunFolder(path).is_finished())


def open_or_resume(path: Path, about: dict[str, Any], cases: Path) -> RunFolder:
    folder = RunFolder(path)
    _check_free(folder, about["settings"])
    with file_lock(path / f".{MANIFEST_FILE}", remedy="Name a folder that you can write to with --out."):
        _check_free(folder, about["settings"])
        folder.write_json_lines(
            MANIFEST_FILE,
            [
                {
                    "format": FORMAT_VERSION,
                    **about,
                    "id": folder.manifest["id"] if (path / MANIFEST_FILE).exists() else uuid4().hex,
                }
            ],
        )
        if not (path / CASES_FILE).exists():
            with atomic_write(path / CASES_FILE) as draft:
                shutil.copyfile(cases, draft)
    return RunFolder(path)


def _check_free(folder: RunFolder, settings: dict[str, Any]) -> None:
    path, remedy = folder.path, "Nothing was changed. Name a new folder with --out"
    if (path / MANIFEST_FILE).exists():
        earlier = folder.manifest["settings"]
        for name, value in settings.items():
            if (before := earlier.get(name)) != value:
                what = name if " " in name or name in ("benchmark", "encoder", "profile_rounds") else cli_flag(name)
                raise RecgraphError(
                    f"{path} holds a run with other settings: {what} was {before!r}, and is now {value!r}. "
                    f"{remedy}, or repeat the run's own settings."
                )
    elif path.is_file() or any(not own.name.startswith(".") for own in path.glob("*")):
        raise RecgraphError(f"{path} is neither empty nor a run's folder. {remedy}.")
