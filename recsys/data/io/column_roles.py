"""Which column is the id, the title, the user and the rest: by its usual names, or by what the user says."""

from collections.abc import Mapping, Sequence

from ....core.errors import RecgraphError, format_choices
from ...text.column_names import ColumnAliases, find_column, normalize_column_name
from .table import Table


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


ITEM_ID_ALIASES = _names(
    "item_id id item movie_id product_id book_id sku asin parent_asin article_id anime_id game_id app_id business_id "
    "recipe_id track_id song_id show_id course_id listing_id content_id product_sku item_sku product_code item_code "
    "stock_code item_number item_no product_number product_no article_number article_no artikelnummer artikelnr "
    "art_nr reference ref handle code isbn isbn13 ean upc gtin"
)
TITLE_ALIASES = _names(
    "title name product_name product_title item_name item_title movie_title movie_name book_title book_name "
    "game_name app_name business_name recipe_name track_name song_name course_title course_name article_name "
    "product movie film book titel bezeichnung produktname artikelname titre nom nombre titulo título item"
)
USER_ALIASES = _names(
    "user_id user customer_id customer reviewer_id visitor_id client_id member_id account_id buyer_id reader_id "
    "user_name uid customer_number customer_no customer_email email kunde kundennummer session_id"
)
ITEM_COLUMNS = {"id": ITEM_ID_ALIASES, "title": TITLE_ALIASES}
INTERACTION_COLUMNS = {"user": USER_ALIASES, "id": tuple(name for name in ITEM_ID_ALIASES if name != "id")}
OPTIONAL_INTERACTION_COLUMNS = {
    "rating": _names("rating stars score overall user_rating star_rating book_rating review_score bewertung"),
    "time": _names(
        "timestamp time date datetime event_time event_date event_timestamp unix_review_time created_at order_date "
        "purchase_date invoice_date review_date date_added ts datum"
    ),
    "event": _names("event event_type event_name action interaction interaction_type behavior behaviour behavior_type"),
    "text": _names("review text review_text review_body comment"),
    "synthetic": _names("synthetic is_synthetic"),
}
_SPOKEN = {"id": ("id", "item_id", "item"), "user": ("user", "user_id"), "time": ("time", "timestamp")}
"""How a map may name a role."""


class ColumnMapper:
    """`columns` maps a name of ours to a column of the user's, or to several, in whichever table has it."""

    def __init__(self, columns: Mapping[str, str | Sequence[str]] | None = None) -> None:
        self._given: dict[str, tuple[str, ...]] = {}
        for said, theirs in (columns or {}).items():
            ours = next(
                (role for role, names in _SPOKEN.items() if normalize_column_name(said) in names),
                normalize_column_name(said),
            )
            self._given[ours] = (*self._given.get(ours, ()), *([theirs] if isinstance(theirs, str) else theirs))

    @property
    def item_header_aliases(self) -> ColumnAliases:
        """What the header of a catalogue is known by."""
        return self._first({"title": TITLE_ALIASES})

    @property
    def interaction_header_aliases(self) -> ColumnAliases:
        return self._first({"user": USER_ALIASES})

    def check_mapping(self, tables: Sequence[Table]) -> None:
        columns = {name: table.original_name(name) for table in tables for name in table.columns}
        for ours, names in self._given.items():
            for theirs in names:
                if not ours or not find_column(list(columns), [normalize_column_name(theirs)]):
                    turned = find_column(list(columns), [ours])
                    remedy = f"Put our name first: --map {theirs}={columns[turned]}." if turned else None
                    raise RecgraphError(
                        f"--map names the column {theirs!r}, which {' and '.join(t.name for t in tables)} lack"
                        f"{'s' * (len(tables) == 1)}. {remedy or format_choices(theirs, columns.values())}"
                    )

    def map_item_columns(self, table: Table) -> Table:
        """With `title`, and `id` if there is one. Any other mapped column is renamed, such as to `price`."""
        keyed = [name for name in table.columns[:1] if name.endswith("_id")]
        roles = self._first({"title": TITLE_ALIASES, "id": (*ITEM_ID_ALIASES, *keyed)})
        others = {ours: () for ours in self._given if ours not in ("user", "time", "event", *roles)}
        return table.resolve_columns({"title": roles["title"]}, {"id": roles["id"], **self._first(others)})

    def map_interaction_columns(self, table: Table, items: Table | None) -> Table:
        """The item's column may also have the name that the catalogue gives its ids, or hold titles."""
        shared = [normalize_column_name(items.original_name("id"))] if items and "id" in items.frame else []
        ids = (*(name for name in shared if name != "id"), *INTERACTION_COLUMNS["id"], *TITLE_ALIASES)
        details = OPTIONAL_INTERACTION_COLUMNS | {
            "text": (*map(normalize_column_name, self._given.get("review", ())), *OPTIONAL_INTERACTION_COLUMNS["text"])
        }
        if not find_column(table.columns, (required := self._first({"user": USER_ALIASES, "id": ids}))["id"]):
            table.raise_missing_column("item_id")
        return table.resolve_columns(required, self._first(details))

    def _first(self, aliases: ColumnAliases) -> ColumnAliases:
        """What the user said goes before the usual names, and a column given one role is guessed for no other."""
        taken = {normalize_column_name(name) for names in self._given.values() for name in names}
        return {
            ours: (
                *map(normalize_column_name, self._given.get(ours, ())),
                *(name for name in usual if name not in taken),
            )
            for ours, usual in aliases.items()
        }
