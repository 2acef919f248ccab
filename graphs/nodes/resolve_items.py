"""From the ways in which a request names items to their ids."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...core.markup import strip_markup
from ...core.notes import Note, note
from ...core.text import join_words, truncate
from ...recsys.catalog.item_reference import ItemReference
from ...recsys.data.io.history import Past
from ...recsys.engine.base import Engine
from ...recsys.engine.candidate_list import CandidateListEngine
from ...recsys.engine.record_linkage import ItemMatch, get_matcher
from ...recsys.text.titles import split_year, title_key_from_text
from ..state import Candidate, ExternalItem

MAX_TEXT_ONLY_ITEMS = 30
"""With no catalogue, so many of a history's latest likes that the list lacks count by their text, and as many
dislikes. Each has to be embedded."""


class ItemResolver:
    """Gathers the notes, and the outsiders: the items that the request brings and the catalogue lacks."""

    def __init__(self, engine: Engine, outsiders: Sequence[ExternalItem] = ()) -> None:
        self._own, self._is_list = engine, isinstance(engine, CandidateListEngine)
        self.external_items = {outsider["id"]: outsider for outsider in outsiders}
        self.notes: list[Note] = []

    @property
    def engine(self) -> Engine:
        return self._own.with_external_items(list(self.external_items.values()))

    def resolve_candidates(self, given: Sequence[str | Candidate]) -> list[str]:
        if not given:
            self._note("no_candidates", "The list of candidates is empty. Leave it out to search the whole catalogue.")
        ids: dict[str, None] = {}
        for candidate in given:
            own: Mapping[str, Any] = {"id": candidate} if isinstance(candidate, str) else candidate
            item = own["id"] if own.get("id") in ids else self._candidate(own)
            if item in ids:
                self.notes.append(_repeated(item))
            elif item is not None:
                ids[item] = None
        return list(ids)

    def resolve_names(self, names: Sequence[str], what: str) -> list[str]:
        """Ids, or titles as people type them. Few of those are on a list, so nothing is guessed there."""
        if self._is_list:
            return [
                own for name in names if name.strip() and (own := self.resolve_on_list(name, name, what != "exclude"))
            ]
        engine, rows = self.engine if names else self._own, []
        for name in names:
            if not (found := engine.look_up_item(name)):
                self._note("unknown_item", f"{name!r}, in {what}, is not in the catalogue, and is ignored.")
                continue
            rows.append(found[0])
            item, titled = engine.item(found[0]), engine.title_index.find_exact(title_key_from_text(name))
            rivals = set(titled if item.id == name else found) - {found[0]}
            if rivals or not (titled or item.id == name):
                self._note("guessed_item", f"{name!r}, in {what}, was taken for {item.title} (id {item.id}).")
        return engine.ids(rows)

    def resolve_on_list(self, title: str, item: str | None, as_text: bool = True) -> str:
        """The list's item with this id or title. Otherwise an outsider stands for the title's text, or nothing does."""
        if item in self._own.catalog.rows:
            return item
        if (row := get_matcher(self._own).match({"title": title}).row) is not None:
            return self._own.catalog.ids[row]
        return self._as_text({"title": title}) if as_text else ""

    def resolve_history(self, history: Sequence[Past]) -> dict[str, str]:
        """Each item's opinion, in the order of their last entries. One that gives none leaves an earlier one."""
        opinions: dict[str, str | None] = {}
        matches = get_matcher(self._own).match_all(history) if history else []
        as_text = self._latest(history, matches) if self._is_list and history else set()
        for at, (entry, match) in enumerate(zip(history, matches, strict=True)):
            for item in self._own.ids(match.ambiguous_rows):  # whichever was meant, it must not be recommended
                opinions.setdefault(item, "seen")
            if match.row is not None or at in as_text:
                item = self._as_text(entry) if match.row is None else self._own.catalog.ids[match.row]
                earlier = opinions.pop(item, None)
                opinions[item] = entry.get("opinion") or earlier
        if history:
            self._report(history, matches, len(as_text))
        return {item: opinion or "liked" for item, opinion in opinions.items()}

    def _candidate(self, own: Mapping[str, Any]) -> str | None:
        """One that has an id keeps it, since the caller knows it by that."""
        catalog, item, title = self._own.catalog, own.get("id"), to_plain_line(own.get("title"))
        if item in catalog.rows:
            if title and (row := catalog.rows[item]) not in self._own.title_index.find(title):
                known = catalog.titles[row]
                self._note("guessed_item", f"The candidate {title!r} has the id of {known}, and was taken for it.")
            return item
        match = (
            ItemMatch(None) if item and title else get_matcher(self._own).match(to_item_reference(title or item, own))
        )
        if match.row is not None:
            if match.is_guess:
                self._note(
                    "guessed_item", f"The candidate {title or item!r} was taken for {self._described([match.row])}."
                )
            return catalog.ids[match.row]
        if not title:
            self._note("unknown_item", f"The candidate {item!r} is not in the catalogue. Give its title to rank it.")
            return None
        if not item:
            item = f"“{title}”" if title in catalog.rows else title
            self._note(
                "unmatched_row", f"The candidate {title!r} is no one item of the catalogue, so only its text counts."
            )
        self.external_items.setdefault(
            item, {"id": item, "title": title, "description": to_plain_line(own.get("description")) or None}
        )
        return item

    def _as_text(self, entry: ItemReference) -> str:
        title = to_plain_line(entry.get("title"))
        item = f"“{title}”"
        self.external_items[item] = {
            "id": item,
            "title": title,
            "description": to_plain_line(entry.get("author")) or None,
        }
        return item

    def _latest(self, history: Sequence[Past], matches: Sequence[ItemMatch]) -> set[int]:
        """The places of the unmatched entries that count by their text."""
        places: dict[str, list[int]] = {"liked": [], "disliked": [], "seen": []}
        for at, (entry, match) in enumerate(zip(history, matches, strict=True)):
            if match.row is None and entry.get("title"):
                places[entry.get("opinion") or "liked"].append(at)
        return {*places["liked"][-MAX_TEXT_ONLY_ITEMS:], *places["disliked"][-MAX_TEXT_ONLY_ITEMS:]}

    def _report(self, history: Sequence[Past], matches: Sequence[ItemMatch], as_text: int) -> None:
        found = f"{sum(match.row is not None for match in matches):,} of the history's {len(history):,} rows"
        if self._is_list:
            self._note("history", f"{found} are on the list. Of the others, {as_text:,} count by their titles' text.")
            return
        self._note("history", f"{found} were found in the catalogue.")
        told: set[tuple[object, ...]] = set()
        for place, (entry, match) in enumerate(zip(history, matches, strict=True), 1):
            key = entry.get("title"), entry.get("year"), entry.get("id"), entry.get("author"), entry.get("isbn")
            if (match.row is not None and not match.is_guess) or (match.is_guess and key in told):
                continue
            told.add(key)
            where = f"{entry.get('source') or f'History, entry {place}'}: {_shown(entry)}"
            if match.row is not None:
                self._note("guessed_row", f"{where} was taken for {self._described([match.row])}.")
            elif match.ambiguous_rows:
                either = self._described(match.ambiguous_rows[:4])
                self._note("unmatched_row", f"{where} may be {either}, so it counts only as seen. Add its year.")
            else:
                self._note("unmatched_row", f"{where} is not in the catalogue.")

    def _described(self, rows: Sequence[int]) -> str:
        return join_words([f"{item.title} (id {item.id})" for item in map(self._own.item, rows)], "or")

    def _note(self, code: str, message: str) -> None:
        self.notes.append(note(code, message))


def build_listing(given: Sequence[str | Candidate]) -> tuple[list[dict[str, str]], list[Note]]:
    """Candidates as the rows of a catalogue of their own, in text. Where there is no id, the title serves."""
    items: dict[str, dict[str, str]] = {}
    notes = []
    for candidate in given:
        own: Mapping[str, Any] = {"title": candidate} if isinstance(candidate, str) else candidate
        cells = {name: text for name, cell in own.items() if (text := _cell(cell))}
        if not (title := to_plain_line(cells.get("title"))):
            notes.append(note("unknown_item", f"The candidate {own.get('id')!r} has no title. Give it one to rank it."))
            continue
        item, copies = cells.get("id", title), 1
        while "id" not in cells and item in items and items[item] != cells | {"id": item}:  # a namesake
            item = f"{title} #{(copies := copies + 1)}"
        if item in items:
            notes.append(_repeated(item))
        items.setdefault(item, cells | {"id": item})
    return list(items.values()), notes


def to_item_reference(title: str | None, cells: Mapping[str, Any]) -> ItemReference:
    """A candidate by its title, and by the cells that tell namesakes apart."""
    year = _cell(cells.get("year"))[:4]
    author, isbn = (_cell(cells.get(name)).partition("|")[0] for name in ("author", "isbn"))
    return {"title": title, "year": int(year) if year.isdecimal() else None, "author": author, "isbn": isbn}


def to_plain_line(text: str | None) -> str:
    return strip_markup((text or "").encode(errors="replace").decode())


def _cell(value: object) -> str:
    if isinstance(value, list | tuple):
        return "|".join(filter(None, map(_cell, value)))
    return "" if value is None or value != value else str(value).encode(errors="replace").decode().strip()


def _repeated(item: str) -> Note:
    return note("duplicate_candidate", f"The candidate {item!r} is listed more than once.")


def _shown(entry: Past) -> str:
    title, year = truncate(to_plain_line(entry.get("title")), 120), entry.get("year")
    if not title:
        return f"the id {entry.get('id') or entry.get('isbn') or entry.get('goodreads_id')!r}"
    return repr(f"{title} ({year})" if year and split_year(title)[1] is None else title)
