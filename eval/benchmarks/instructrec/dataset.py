"""The types of a set of instructions, and the folder format of the sets that recgraph builds."""

from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from pydantic import BaseModel, Field, ValidationError
from typing_extensions import TypedDict

from ....core.errors import RecgraphError
from ....core.files import atomic_write, read_versioned_json
from ....core.notes import Note
from ....recsys.data.dataset import Dataset
from ....recsys.data.storage import load_dataset, save_dataset

FORMAT_VERSION = 1
INSTRUCTIONS_FILE = "instructions.json"


class Advert(TypedDict):
    """An item from another domain, to be planted among a user's candidates."""

    title: str
    description: str


@dataclass(frozen=True)
class Entry:
    """One user's instruction, and the held-out item that it asks for."""

    user: str
    target: str
    instruction: str
    persona: str = ""
    candidates: list[str] | None = None
    """None in a set that recgraph built, whose candidates are drawn by the evaluation's seed."""
    advert: Advert | None = None


@dataclass(frozen=True)
class InstructionSet:
    """A set of instructions, whether the authors published it or recgraph built it."""

    training: Dataset
    """Every user's history without their target, and with no ratings."""
    entries: list[Entry]
    protocol: dict[str, str]
    """Where the `instructions` came from, and the `adverts` if it has any."""
    caveats: list[str] = field(default_factory=list)


class Recipe(BaseModel):
    """The inputs that determine a built set."""

    data: str
    fingerprint: str
    model: str
    seed: int
    limit: int | None
    adverts: str | None


class SetManifest(BaseModel):
    """The manifest of a built set."""

    instructions: Literal["model-written"] = "model-written"
    recipe: Recipe
    users: int
    """How many users have a last item and a history before it."""
    tried: int
    kept: int
    dropped: dict[str, int]
    """How many instructions were dropped, by reason."""
    usage: dict[str, int | float]
    """The model usage of the run that finished the set. Cached replies count nothing."""
    notes: list[Note]


class InstructionFile(BaseModel):
    """The contents of `instructions.json`."""

    format: int = FORMAT_VERSION
    about: SetManifest
    entries: list[Entry] = Field(min_length=1)
    dropped: list[dict[str, str]]
    """The user, target, text and reason of each dropped instruction, for checking the cleaner."""


def check_output_folder(folder: Path) -> None:
    """Raise unless the folder is new or empty and can be written, before the model works for an hour."""
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise RecgraphError(f"{folder} is in use, and is left as it is. Give a new or empty folder as --out.")
        folder.parent.mkdir(parents=True, exist_ok=True)
        TemporaryDirectory(dir=folder.parent).cleanup()
    except OSError as error:
        raise RecgraphError(f"Can't write to {folder}: {error.strerror}. Give another folder as --out.") from error


def write_instruction_set(folder: Path, training: Dataset, contents: InstructionFile) -> None:
    """Write the set atomically: the folder appears whole or not at all."""
    try:
        with TemporaryDirectory(dir=folder.parent, prefix=f".{folder.name}.") as scratch:
            draft = Path(scratch, "set")
            save_dataset(training, draft)
            with atomic_write(draft / INSTRUCTIONS_FILE) as file:
                file.write_text(contents.model_dump_json(indent=1), encoding="utf-8")
            if folder.exists():
                folder.rmdir()  # fails if another run has filled it meanwhile
            draft.rename(folder)
    except OSError as error:
        raise RecgraphError(f"Can't write to {folder}: {error.strerror}. Run again with another --out.") from error


def read_set_manifest(folder: Path) -> SetManifest:
    """Return the manifest of a built set, without loading its training data."""
    return _read_instruction_file(folder).about


def read_instruction_set(folder: Path) -> InstructionSet:
    """Read a set that `write_instruction_set` wrote. Raise RecgraphError if it is damaged."""
    contents = _read_instruction_file(folder)
    training = load_dataset(folder)
    for entry in contents.entries:
        if entry.target not in training.catalog.rows:
            raise RecgraphError(f"The catalogue in {folder} lacks the target {entry.target!r}. Make the set again.")

    manifest = contents.about
    recipe = manifest.recipe
    protocol = {
        "instructions": f"model-written, by {recipe.model}, from each user's last review and a random persona; "
        f"{manifest.kept:,} kept of {manifest.tried:,} tried"
    }
    if recipe.adverts:
        protocol["adverts"] = f"for each user, a random item of {Path(recipe.adverts).name}"
    stand_in = (
        f"This is a stand-in for InstructRec, made from {Path(recipe.data).name} with instructions written by "
        f"{recipe.model}. Its figures don't compare with the paper's."
    )
    caveats = [stand_in, *(note["message"] for note in manifest.notes)]
    return InstructionSet(training, contents.entries, protocol, caveats)


def _read_instruction_file(folder: Path) -> InstructionFile:
    path = folder / INSTRUCTIONS_FILE
    try:
        return InstructionFile.model_validate(read_versioned_json(path, FORMAT_VERSION))
    except ValidationError as error:
        first = error.errors()[0]
        location = ".".join(map(str, first["loc"]))
        raise RecgraphError(
            f"{path} is damaged at {location} ({first['msg']}). Restore it, or make the set again."
        ) from None
