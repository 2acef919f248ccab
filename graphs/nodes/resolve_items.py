"""Resolve the ids, titles and records by which a request names items to the catalogue's ids."""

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
"""When a candidate list is the only catalogue, this many of the latest likes that it lacks count by their text, and as
many dislikes. Each has to be embedded."""
_MAX_AMBIGUOUS_ITEMS_SHOWN = 4
_MAX_TITLE_LENGTH_SHOWN = 120


class ItemResolver:
    """Resolves the items of one request.

    Attributes:
        external_items: The items so far that the request brings and the catalogue lacks, by id.
        notes: What had to be guessed or ignored so far.
    """

    def __init__(self, engine: Engine, external_items: Sequence[ExternalItem] = ()) -> None:
        self._base_engine = engine
        self._is_listing = isinstance(engine, CandidateListEngine)
        self.external_items = {item["id"]: item for item in external_items}
        self.notes: list[Note] = []

    @property
    def engine(self) -> Engine:
        """The engine, extended by the external items so far."""
        return self._base_engine.with_external_items(list(self.external_items.values()))

    def resolve_candidates(self, candidates: Sequence[str | Candidate]) -> list[str]:
        """Return the candidates' ids in order, without repeats and without those that can't be ranked."""
        if not candidates:
            self._note("no_candidates", "The list of candidates is empty. Leave it out to search the whole catalogue.")
        ids: dict[str, None] = {}
        for candidate in candidates:
            record: Mapping[str, Any] = {"id": candidate} if isinstance(candidate, str) else candidate
            item = record.get("id")
            if item not in ids:
                item = self._resolve_candidate(record)
            if item in ids:
                self.notes.append(_make_duplicate_note(item))
            elif item is not None:
                ids[item] = None
        return list(ids)

    def resolve_names(self, names: Sequence[str], input_key: str) -> list[str]:
        """Return the ids for ids or hand-typed titles. `input_key` is `liked`, `disliked` or `exclude`."""
        if self._is_listing:
            # Few of the titles that a user names are on a candidate list, so nothing is guessed there.
            as_text = input_key != "exclude"
            ids = [self.resolve_on_list(name, name, as_text) for name in names if name.strip()]
            return [item for item in ids if item]
        if not names:
            return []
        engine = self.engine
        rows = []
        for name in names:
            matches = engine.look_up_item(name)
            if not matches:
                self._note("unknown_item", f"{name!r}, in {input_key}, is not in the catalogue, and is ignored.")
                continue
            row = matches[0]
            rows.append(row)
            item = engine.item(row)
            exact_matches = engine.title_index.find_exact(title_key_from_text(name))
            if item.id == name:
                is_guess = any(other != row for other in exact_matches)
            else:
                is_guess = not exact_matches or any(other != row for other in matches)
            if is_guess:
                self._note("guessed_item", f"{name!r}, in {input_key}, was taken for {item.title} (id {item.id}).")
        return engine.ids(rows)

    def resolve_on_list(self, title: str, item: str | None, as_text: bool = True) -> str:
        """Return the id of the candidate list's item with this id or title.

        If there is none, add an external item that stands for the title's text; or without `as_text`, return "".
        """
        catalog = self._base_engine.catalog
        if item is not None and item in catalog.rows:
            return item
        row = get_matcher(self._base_engine).match({"title": title}).row
        if row is not None:
            return catalog.ids[row]
        return self._add_text_only_item({"title": title}) if as_text else ""

    def resolve_history(self, history: Sequence[Past]) -> dict[str, str]:
        """Return `liked`, `disliked` or `seen` for each item's id, in the order of the items' last entries.

        An entry without an opinion keeps the item's earlier one, and otherwise counts as a like.
        """
        if not history:
            return {}
        engine = self._base_engine
        matches = get_matcher(engine).match_all(history)
        text_only = _select_text_only_entries(history, matches) if self._is_listing else set()
        opinions: dict[str, str | None] = {}
        for index, (entry, match) in enumerate(zip(history, matches, strict=True)):
            for item in engine.ids(match.ambiguous_rows):
                # Whichever of them was meant, it must not be recommended.
                opinions.setdefault(item, "seen")
            if match.row is not None:
                item = engine.catalog.ids[match.row]
            elif index in text_only:
                item = self._add_text_only_item(entry)
            else:
                continue
            earlier_opinion = opinions.pop(item, None)
            opinions[item] = entry.get("opinion") or earlier_opinion
        self._note_history_matches(history, matches, len(text_only))
        return {item: opinion or "liked" for item, opinion in opinions.items()}

    def _resolve_candidate(self, record: Mapping[str, Any]) -> str | None:
        """Return a candidate's id, or None if it is unknown and has no title to rank it by."""
        engine = self._base_engine
        catalog = engine.catalog
        item = record.get("id")
        title = to_plain_line(record.get("title"))
        if item is not None and item in catalog.rows:
            row = catalog.rows[item]
            if title and row not in engine.title_index.find(title):
                known_title = catalog.titles[row]
                self._note(
                    "guessed_item", f"The candidate {title!r} has the id of {known_title}, and was taken for it."
                )
            return item
        # One that has both an id and a title isn't matched: it keeps its id, since the caller knows it by that.
        if not (item and title):
            match = get_matcher(engine).match(to_item_reference(title or item, record))
            if match.row is not None:
                if match.is_guess:
                    guess = self._describe_rows([match.row])
                    self._note("guessed_item", f"The candidate {title or item!r} was taken for {guess}.")
                return catalog.ids[match.row]
        if not title:
            self._note("unknown_item", f"The candidate {item!r} is not in the catalogue. Give its title to rank it.")
            return None
        if not item:
            # The title serves as the id, in quotes if the catalogue has such an id.
            item = f"“{title}”" if title in catalog.rows else title
            self._note(
                "unmatched_row", f"The candidate {title!r} is no one item of the catalogue, so only its text counts."
            )
        description = to_plain_line(record.get("description")) or None
        self.external_items.setdefault(item, {"id": item, "title": title, "description": description})
        return item

    def _add_text_only_item(self, reference: ItemReference) -> str:
        """Add an external item that has only a title and an author, and return its id."""
        title = to_plain_line(reference.get("title"))
        author = to_plain_line(reference.get("author")) or None
        item = f"“{title}”"
        self.external_items[item] = {"id": item, "title": title, "description": author}
        return item

    def _note_history_matches(
        self, history: Sequence[Past], matches: Sequence[ItemMatch], text_only_count: int
    ) -> None:
        matched_count = sum(match.row is not None for match in matches)
        matched = f"{matched_count:,} of the history's {len(history):,} rows"
        if self._is_listing:
            self._note(
                "history",
                f"{matched} are on the list. Of the others, {text_only_count:,} count by their titles' text.",
            )
            return
        self._note("history", f"{matched} were found in the catalogue.")
        noted_keys: set[tuple[object, ...]] = set()
        for number, (entry, match) in enumerate(zip(history, matches, strict=True), 1):
            if match.row is not None and not match.is_guess:
                continue
            key = tuple(entry.get(name) for name in ("title", "year", "id", "author", "isbn"))
            if match.is_guess and key in noted_keys:
                continue
            noted_keys.add(key)
            source = entry.get("source") or f"History, entry {number}"
            subject = f"{source}: {_describe_entry(entry)}"
            if match.row is not None:
                self._note("guessed_row", f"{subject} was taken for {self._describe_rows([match.row])}.")
            elif match.ambiguous_rows:
                choices = self._describe_rows(match.ambiguous_rows[:_MAX_AMBIGUOUS_ITEMS_SHOWN])
                self._note("unmatched_row", f"{subject} may be {choices}, so it counts only as seen. Add its year.")
            else:
                self._note("unmatched_row", f"{subject} is not in the catalogue.")

    def _describe_rows(self, rows: Sequence[int]) -> str:
        items = map(self._base_engine.item, rows)
        return join_words([f"{item.title} (id {item.id})" for item in items], "or")

    def _note(self, code: str, message: str) -> None:
        self.notes.append(note(code, message))


def build_listing(candidates: Sequence[str | Candidate]) -> tuple[list[dict[str, str]], list[Note]]:
    """Turn candidates into the text rows of a catalogue of their own. One without an id gets its title for one."""
    rows: dict[str, dict[str, str]] = {}
    notes = []
    for candidate in candidates:
        record: Mapping[str, Any] = {"title": candidate} if isinstance(candidate, str) else candidate
        cells = {name: text for name, value in record.items() if (text := _format_cell(value))}
        title = to_plain_line(cells.get("title"))
        if not title:
            message = f"The candidate {record.get('id')!r} has no title. Give it one to rank it."
            notes.append(note("unknown_item", message))
            continue
        item = cells.get("id", title)
        # Different items with the same title become "Title #2", "Title #3" and so on.
        number = 1
        while "id" not in cells and item in rows and rows[item] != cells | {"id": item}:
            number += 1
            item = f"{title} #{number}"
        if item in rows:
            notes.append(_make_duplicate_note(item))
        else:
            rows[item] = cells | {"id": item}
    return list(rows.values()), notes


def to_item_reference(title: str | None, cells: Mapping[str, Any]) -> ItemReference:
    """Return a candidate's title with the cells that tell items of the same title apart."""
    year = _format_cell(cells.get("year"))[:4]
    return {
        "title": title,
        "year": int(year) if year.isdecimal() else None,
        "author": _format_cell(cells.get("author")).partition("|")[0],
        "isbn": _format_cell(cells.get("isbn")).partition("|")[0],
    }


def to_plain_line(text: str | None) -> str:
    """Return the text as one line of valid UTF-8 without markup. None becomes the empty string."""
    return strip_markup((text or "").encode(errors="replace").decode())


def _select_text_only_entries(history: Sequence[Past], matches: Sequence[ItemMatch]) -> set[int]:
    """Return the indexes of the latest unmatched likes and dislikes, which count by their text."""
    indexes: dict[str, list[int]] = {"liked": [], "disliked": [], "seen": []}
    for index, (entry, match) in enumerate(zip(history, matches, strict=True)):
        if match.row is None and entry.get("title"):
            indexes[entry.get("opinion") or "liked"].append(index)
    return {*indexes["liked"][-MAX_TEXT_ONLY_ITEMS:], *indexes["disliked"][-MAX_TEXT_ONLY_ITEMS:]}


def _format_cell(value: object) -> str:
    if isinstance(value, list | tuple):
        return "|".join(filter(None, map(_format_cell, value)))
    if value is None or value != value:  # NaN is not equal to itself
        return ""
    return str(value).encode(errors="replace").decode().strip()


def _make_duplicate_note(item: str) -> Note:
    return note("duplicate_candidate", f"The candidate {item!r} is listed more than once.")


def _describe_entry(entry: Past) -> str:
    title = truncate(to_plain_line(entry.get("title")), _MAX_TITLE_LENGTH_SHOWN)
    if not title:
        identifier = entry.get("id") or entry.get("isbn") or entry.get("goodreads_id")
        return f"the id {identifier!r}"
    year = entry.get("year")
    if year and split_year(title)[1] is None:
        title = f"{title} ({year})"
    return repr(title)
