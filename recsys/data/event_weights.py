"""How much each kind of event says for an item."""

from collections.abc import Mapping

import polars as pl

from ...core.errors import RecgraphError
from ...core.notes import Note, note
from ..text.column_names import normalize_column_name

_USUAL = {
    1.0: "purchase purchased buy bought order ordered transaction like liked favourite favorite fav",
    0.5: "cart add_to_cart addtocart added_to_cart basket add_to_basket checkout wishlist add_to_wishlist save saved",
    0.2: "view viewed click clicked pageview page_view pv detail view_item product_view",
    0.0: "impression remove_from_cart",
    -1.0: "dislike disliked return returned refund refunded",
}
DEFAULT_EVENT_WEIGHTS = {event: weight for weight, events in _USUAL.items() for event in events.split()}


def resolve_event_weights(events: pl.Series, given: Mapping[str, float]) -> tuple[dict[str, float], list[Note]]:
    """The weight of each event as it is spelled. Those of the user are scaled so that none is above 1."""
    spellings = events.drop_nulls().unique().sort().to_list()
    own = {normalize_column_name(event): weight for event, weight in given.items()}
    if absent := set(own) - set(map(normalize_column_name, spellings)):
        found = (
            f"They have: {', '.join(spellings[:20])}." if spellings else "Name their column with --map event=COLUMN."
        )
        raise RecgraphError(f"--weight names the event {min(absent)!r}, which the interactions lack. {found}")
    known = DEFAULT_EVENT_WEIGHTS | own
    weights = {
        event: known.get(normalize_column_name(event), -1.0 if event.lower().startswith("dislike") else None)
        for event in spellings
    }
    top = max([1.0, *(weight for weight in weights.values() if weight)])
    notes = []
    if unknown := [event for event, weight in weights.items() if weight is None]:
        text = f"Events of an unknown kind count as much as a purchase: {', '.join(unknown[:10])}."
        notes.append(note("unknown_events", f"{text} Import them with a weight, as in --weight {unknown[0]}=0.5."))
    return {event: 1.0 if weight is None else weight / top for event, weight in weights.items()}, notes
