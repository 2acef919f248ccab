"""What an import's manifest records of the journal, under its key `live`."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, Field

from ....core.sql import SqlDatabase


class LiveRecord(BaseModel):
    """How a stored version stands to the journal. The defaults describe one that holds none of its writes."""

    lineage: str = ""
    """Names the import that the version descends from. A fold keeps it, so servers know that they may switch later."""
    positions: dict[str, dict[str, int]] = Field(default_factory=dict)
    """For each kind of database and each part, the position up to which entries are folded in or superseded."""
    pruned: int = 0
    """The position up to which entries may have been deleted."""
    writes: dict[str, int] = Field(default_factory=dict)
    """For each part, how many live writes have been folded in since it was imported."""
    imports: dict[str, int] = Field(default_factory=dict)
    """For each part, the position of the last entry of an import that this home has made or repeated."""
    indexes: list[str] = Field(default_factory=list)
    """The index files that folds have built, and that a later fold may replace."""

    @classmethod
    def from_manifest(cls, manifest: Mapping[str, Any]) -> "LiveRecord":
        """Return a manifest's record. An import that is not folded is named by its folder."""
        record = cls.model_validate(manifest.get("live", {}))
        record.lineage = record.lineage or manifest.get("version", "")
        return record

    def get_positions(self, database: SqlDatabase) -> dict[str, int]:
        """Return each part's position in this database's journal."""
        return {"items": 0, "interactions": 0} | self.positions.get(_name_store(database), {})

    def set_positions(self, database: SqlDatabase, **positions: int) -> None:
        """Change the positions of some parts in this database's journal."""
        self.positions[_name_store(database)] = self.get_positions(database) | positions


def _name_store(database: SqlDatabase) -> str:
    return "postgres" if database.is_shared else "sqlite"
