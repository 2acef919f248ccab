"""Resuming: finding the folder that an earlier try left, and refusing it if the settings have changed."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, ClassVar, Self

from ...core.errors import RecgraphError
from ...core.files import file_lock
from ...core.hashing import hash_json
from ..spec.config import cli_flag

UNWRITABLE_REMEDY = "Name a folder that you can write to with --out."


def find_changed_settings(earlier: Mapping[str, Any], current: Mapping[str, Any]) -> list[str]:
    """Return the names of the current settings that had another value before. One that was absent was None."""
    return [name for name, value in current.items() if earlier.get(name) != value]


class ResumableFolder(ABC):
    """A folder of work that goes on where it stopped, if its settings are repeated."""

    article: ClassVar[str]
    noun: ClassVar[str]
    """What messages call the work, after `article`."""
    lock_name: ClassVar[str]
    settings_without_flag: ClassVar[tuple[str, ...]] = ()
    """Settings that no command-line option sets. Nor does any whose name has a space."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @abstractmethod
    def read_settings(self) -> Mapping[str, Any] | None:
        """Return the settings that the work here was begun with, or None if none was begun."""

    @abstractmethod
    def is_finished(self) -> bool:
        """Return whether the folder holds work of which nothing is left to do."""

    @classmethod
    def find(cls, out: str | None, parent: Path, settings: Mapping[str, Any], prefix: str = "") -> Self:
        """Return the folder `out`, or else the first unfinished one that these settings have under `parent`.

        So the same command resumes unfinished work, and never reports finished work again: a method's code may have
        changed since.
        """
        if out:
            return cls(Path(out).expanduser().absolute())
        digest = hash_json(settings, 8)
        folders = (cls(parent / f"{prefix}{digest}-{number}") for number in count(1))
        return next(folder for folder in folders if not folder.is_finished())

    @contextmanager
    def claim(self, settings: Mapping[str, Any]) -> Iterator[None]:
        """Hold the folder's lock, so that the caller can record the settings in it.

        Raises:
            RecgraphError: The folder holds work with other settings, or other files. It is left as it is.
        """
        # Checked before the lock too, which would leave a file in a folder that is refused.
        self._check_resumable(settings)
        with file_lock(self.path / self.lock_name, UNWRITABLE_REMEDY):
            self._check_resumable(settings)
            yield

    def _check_resumable(self, settings: Mapping[str, Any]) -> None:
        work = f"{self.article} {self.noun}"
        remedy = "Nothing was changed. Name a new folder with --out"
        earlier = self.read_settings()
        if earlier is None:
            if self.path.is_file() or any(self.path.glob("[!.]*")):
                raise RecgraphError(f"{self.path} is neither empty nor {work}'s folder. {remedy}.")
        elif changed := find_changed_settings(earlier, settings):
            name = changed[0]
            has_flag = " " not in name and name not in self.settings_without_flag
            setting = cli_flag(name) if has_flag else name
            raise RecgraphError(
                f"{self.path} holds {work} with other settings: {setting} was {earlier.get(name)!r}, and is now "
                f"{settings[name]!r}. {remedy}, or repeat the {self.noun}'s own settings."
            )
