"""Finds which column is the id, the title, the user and so on: by its name, or by the user's map."""

from collections.abc import Mapping, Sequence

from ....core.errors import RecgraphError, format_choices
from ...text.column_names import ColumnAliases, find_column, normalize_column_name
from .table import Table


def _split_names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


ITEM_ID_ALIASES = _split_names(
    "item_id id item movie_id product_id book_id sku asin parent_asin article_id anime_id game_id "
    "app_id business_id recipe_id track_id song_id show_id course_id listing_id content_id "
    "product_sku item_sku product_code item_code stock_code item_number item_no product_number "
    "product_no article_number article_no artikelnummer artikelnr art_nr reference ref handle code "
    "isbn isbn13 ean upc gtin"
)
TITLE_ALIASES = _split_names(
    "title name product_name product_title item_name item_title movie_title movie_name book_title "
    "book_name game_name app_name business_name recipe_name track_name song_name course_title "
    "course_name article_name product movie film book titel bezeichnung produktname artikelname "
    "titre nom nombre titulo título item"
)
USER_ALIASES = _split_names(
    "user_id user customer_id customer reviewer_id visitor_id client_id member_id account_id "
    "buyer_id reader_id user_name uid customer_number customer_no customer_email email kunde "
    "kundennummer session_id"
)
ITEM_COLUMNS = {"id": ITEM_ID_ALIASES, "title": TITLE_ALIASES}
INTERACTION_COLUMNS = {
    "user": USER_ALIASES,
    "id": tuple(name for name in ITEM_ID_ALIASES if name != "id"),
}
_ROLE_SYNONYMS = {"item_id": "id", "item": "id", "user_id": "user", "timestamp": "time"}
"""Other names by which a user's map may call a role."""


class ColumnMapper:
    """Renames the columns of a user's tables to their roles.

    Args:
        columns: Maps a role, or an attribute's new name, to a column of the user's. Of several
            columns, each table uses the one that it has. Other roles go by their usual names.
    """

    def __init__(self, columns: Mapping[str, str | Sequence[str]] | None = None) -> None:
        self._columns_by_role: dict[str, list[str]] = {}
        for key, user_columns in (columns or {}).items():
            name = normalize_column_name(key)
            role = _ROLE_SYNONYMS.get(name, name)
            if isinstance(user_columns, str):
                user_columns = [user_columns]
            self._columns_by_role.setdefault(role, []).extend(user_columns)

    @property
    def item_header_aliases(self) -> ColumnAliases:
        """The column names by which the header row of a catalogue is recognised."""
        return self._apply_mapping({"title": TITLE_ALIASES})

    def check_mapping(self, tables: Sequence[Table]) -> None:
        """Raise `RecgraphError` if the map names a column that none of the tables has."""
        original_names = {}
        for table in tables:
            original_names.update({name: table.original_name(name) for name in table.columns})
        columns = list(original_names)

        for role, user_columns in self._columns_by_role.items():
            for user_column in user_columns:
                if role and find_column(columns, [normalize_column_name(user_column)]):
                    continue
                # If the role is a column, the user has probably written COLUMN=NAME.
                swapped = find_column(columns, [role])
                if swapped:
                    remedy = f"Put our name first: --map {user_column}={original_names[swapped]}."
                else:
                    remedy = format_choices(user_column, original_names.values())
                table_names = " and ".join(table.name for table in tables)
                verb = "lacks" if len(tables) == 1 else "lack"
                raise RecgraphError(f"--map names the column {user_column!r}, which {table_names} {verb}. {remedy}")

    def map_item_columns(self, table: Table) -> Table:
        """Return the table with a `title` column, and an `id` column if it has one.

        A first column whose name ends in `_id` serves as the id if no other does. Any other mapped
        column is renamed too, such as to `price`.
        """
        leading_id = [name for name in table.columns[:1] if name.endswith("_id")]
        roles = self._apply_mapping({"title": TITLE_ALIASES, "id": (*ITEM_ID_ALIASES, *leading_id)})
        reserved = ("user", "time", "event", *roles)
        attributes = {name: () for name in self._columns_by_role if name not in reserved}
        optional = {"id": roles["id"], **self._apply_mapping(attributes)}
        return table.resolve_columns({"title": roles["title"]}, optional)

    def _get_mapped_columns(self, role: str) -> list[str]:
        return [normalize_column_name(name) for name in self._columns_by_role.get(role, ())]

    def _apply_mapping(self, aliases: ColumnAliases) -> ColumnAliases:
        """Put the user's columns before each role's usual names.

        A column that the user gave one role is guessed for no other.
        """
        mapped = {name for role in self._columns_by_role for name in self._get_mapped_columns(role)}
        merged = {}
        for role, usual_names in aliases.items():
            unclaimed = [name for name in usual_names if name not in mapped]
            merged[role] = (*self._get_mapped_columns(role), *unclaimed)
        return merged
