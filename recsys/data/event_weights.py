"""The weights of implicit feedback: how much a view, a purchase or a return counts for an item."""

from collections.abc import Mapping

import polars as pl

from ...core.notes import Note, note
from ..text.column_names import normalize_column_name

PURCHASE_EVENTS = ("purchase", "purchased", "buy", "bought", "order", "ordered", "transaction", "sale", "payment")
RETURN_EVENTS = ("return", "returned", "refund", "refunded")
"""Events that undo a purchase, and count as a dislike."""
CANCELLATION_EVENTS = ("cancel", "cancelled", "canceled", "cancellation", "order_cancelled", "order_canceled", "void")
"""Events that undo a purchase, and say nothing of the item."""
_EVENTS_BY_WEIGHT = {
    1.0: " ".join([*PURCHASE_EVENTS, "like liked favourite favorite fav"]),
    0.5: "cart add_to_cart addtocart added_to_cart basket add_to_basket checkout wishlist add_to_wishlist save saved",
    0.2: "view viewed click clicked pageview page_view pv detail view_item product_view",
    0.0: "impression remove_from_cart",
    -1.0: " ".join(["dislike", "disliked", *RETURN_EVENTS]),
}
DEFAULT_EVENT_WEIGHTS = {event: weight for weight, events in _EVENTS_BY_WEIGHT.items() for event in events.split()}


def resolve_event_weights(
    events: pl.Series,
    user_weights: Mapping[str, float],
) -> tuple[dict[str, float], list[Note]]:
    """Return the weight of each event type, keyed as the data spells it, and a note on unknown types.

    `user_weights` override the defaults. Weights are then scaled so that none is above 1, and an
    unknown event weighs 1.
    """
    event_types = events.drop_nulls().unique().sort().to_list()
    overrides = {normalize_column_name(event): weight for event, weight in user_weights.items()}
    known_weights = DEFAULT_EVENT_WEIGHTS | overrides
    weights: dict[str, float] = {}
    unknown = []
    for event in event_types:
        name = normalize_column_name(event)
        if name in known_weights:
            weights[event] = known_weights[name]
        elif event.lower().startswith("dislike"):
            weights[event] = -1.0
        else:
            unknown.append(event)

    scale = max([1.0, *weights.values()])
    scaled = dict.fromkeys(event_types, 1.0)
    scaled.update({event: weight / scale for event, weight in weights.items()})
    if not unknown:
        return scaled, []
    message = (
        f"Events of an unknown kind count as much as a purchase: {', '.join(unknown[:10])}. "
        f"Import them with a weight, as in --weight {unknown[0]}=0.5."
    )
    return scaled, [note("unknown_events", message)]
