"""A set of instructions, whoever made it, and the folder in which we keep one of ours."""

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
    title: str
    description: str


@dataclass(frozen=True)
class Entry:
    user: str
    target: str
    instruction: str
    persona: str = ""
    candidates: list[str] | None = None
    """Ours have none: they are drawn by the evaluation's seed."""
    advert: Advert | None = None


@dataclass(frozen=True)
class InstructionSet:
    training: Dataset
    """Every user's history without their target, and with no ratings."""
    entries: list[Entry]
    protocol: dict[str, str]
    """Where the `instructions` came from, and the `adverts` if it has any."""
    caveats: list[str] = field(default_factory=list)


class Recipe(BaseModel):
    """What decides a set of ours."""

    data: str
    fingerprint: str
    model: str
    seed: int
    limit: int | None
    adverts: str | None


class About(BaseModel):
    instructions: Literal["model-written"] = "model-written"
    recipe: Recipe
    users: int
    """Those who have a last item and a history before it."""
    tried: int
    kept: int
    dropped: dict[str, int]
    usage: dict[str, int | float]
    """Of the run that finished the set; cached replies count nothing."""
    notes: list[Note]


class InstructionFile(BaseModel):
    format: int = FORMAT_VERSION
    about: About
    entries: list[Entry] = Field(min_length=1)
    dropped: list[dict[str, str]]
    """The user, target, instruction and reason of each, for whoever doubts the cleaner."""


def check_output_folder(folder: Path) -> None:
    """Fail before the model has worked for an hour."""
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise RecgraphError(f"{folder} is in use, and is left as it is. Give a new or empty folder as --out.")
        folder.parent.mkdir(parents=True, exist_ok=True)
        TemporaryDirectory(dir=folder.parent).cleanup()
    except OSError as error:
        raise RecgraphError(f"Can't write to {folder}: {error.strerror}. Give another folder as --out.") from error


def write_instruction_set(folder: Path, training: Dataset, contents: InstructionFile) -> None:
    """The folder appears whole or not at all."""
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


def read_set_manifest(folder: Path) -> About:
    return _read(folder).about


def read_instruction_set(folder: Path) -> InstructionSet:
    contents, training = _read(folder), load_dataset(folder)
    about, recipe, entries = contents.about, contents.about.recipe, contents.entries
    if unknown := [entry for entry in entries if entry.target not in training.catalog.rows]:
        raise RecgraphError(f"The catalogue in {folder} lacks the target {unknown[0].target!r}. Make the set again.")
    protocol = {
        "instructions": f"model-written, by {recipe.model}, from each user's last review and a random persona; "
        f"{about.kept:,} kept of {about.tried:,} tried"
    }
    if recipe.adverts:
        protocol["adverts"] = f"for each user, a random item of {Path(recipe.adverts).name}"
    stand_in = (
        f"This is a stand-in for InstructRec, made from {Path(recipe.data).name} with instructions written by "
        f"{recipe.model}. Its figures don't compare with the paper's."
    )
    return InstructionSet(training, entries, protocol, [stand_in, *(note["message"] for note in about.notes)])


def _read(folder: Path) -> InstructionFile:
    try:
        return InstructionFile.model_validate(read_versioned_json(folder / INSTRUCTIONS_FILE, FORMAT_VERSION))
    except ValidationError as error:
        first = error.errors()[0]
        raise RecgraphError(
            f"{folder / INSTRUCTIONS_FILE} is damaged at {'.'.join(map(str, first['loc']))} ({first['msg']}). "
            "Restore it, or make the set again."
        ) from None
