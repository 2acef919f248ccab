"""Turns an order export's lines into the purchases that stand, without those cancelled or sent back."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from ...core.errors import RecgraphError
from ...core.notes import Note, note
from ..text.column_names import normalize_column_name
from .event_weights import CANCELLATION_EVENTS, DEFAULT_EVENT_WEIGHTS, PURCHASE_EVENTS, RETURN_EVENTS
from .io.interaction_columns import STATUS_WORDS
from .io.numbers import NULL_MARKERS, parse_numbers
from .io.table import ROW_NUMBER, Table, cast_or_null

_ORDER_LEVEL_ROLES = ("user", "time", "status", "payment_status", "cancelled")
_STATUS_ROLES = ("status", "payment_status", "line_status")
_FLAG_ROLES = ("cancelled", "returned")
_QUANTITY_TOLERANCE = 1e-9


def fill_order_cells(table: Table) -> tuple[Table, list[Note]]:
    """Copy the cells that only an order's first row has, such as its customer, to its other rows."""
    frame = table.frame
    roles = [role for role in _ORDER_LEVEL_ROLES if role in frame and 0 < frame[role].count() < len(frame)]
    if "order" not in frame or not roles:
        return table, []

    orders = table.text_column("order")
    # Some exports leave out the order's number too, after its first row.
    is_blank = pl.all_horizontal(pl.col(role).is_null() for role in ("order", *_ORDER_LEVEL_ROLES) if role in frame)
    continues = frame.select(is_blank | (orders == orders.shift())).to_series().fill_null(False)
    roles = [role for role in roles if (continues & frame[role].is_null() & frame[role].is_not_null().shift()).any()]
    if not roles:
        return table, []

    first_rows = frame.select(pl.when(~continues).then(pl.int_range(pl.len())).forward_fill()).to_series()
    filled = [frame[role].zip_with(frame[role].is_not_null(), frame[role].gather(first_rows)) for role in roles]
    names = ", ".join(table.original_name(cells.name) for cells in filled)
    message = (
        f"Rows of one order in {table.name} take its first row's {names}. "
        f"To read each row by itself, {_advise_skip(table, 'order')}."
    )
    return replace(table, frame=frame.with_columns(filled)), [note("order_cells", message)]


def drop_undone_purchases(
    table: Table, frame: pl.DataFrame, weighted_events: Collection[str]
) -> tuple[pl.DataFrame, list[Note]]:
    """Leave out the purchases that were cancelled, refunded or wholly sent back, and say so.

    Args:
        table: The interactions, with their columns renamed to their roles.
        frame: The same rows, parsed.
        weighted_events: The events that the user gave a weight. These undo nothing.

    Raises:
        RecgraphError: If no row is left.
    """
    is_void, notes = _find_void_rows(table)
    is_dropped = is_void
    quantities, quantity_notes = _parse_quantities(table)
    amounts = _read_amounts(frame, quantities, weighted_events)
    if amounts is not None:
        lines = frame.hstack(amounts).with_columns(is_void=is_void)
        is_undone, undone_notes = _find_undone_rows(table, lines)
        is_dropped = is_void | is_undone
        notes += undone_notes
    if not notes:
        return frame, quantity_notes
    if is_dropped.all():
        reasons = " ".join(data_note["message"] for data_note in notes)
        raise RecgraphError(f"No purchase in {table.name} stands. {reasons}")
    return frame.filter(~is_dropped), quantity_notes + notes


def _advise_skip(table: Table, role: str) -> str:
    return f"import it alone with {table.format_type_option(role, 'skip')}"


def _find_void_rows(table: Table) -> tuple[pl.Series, list[Note]]:
    """Mark the rows whose status, or a column such as `Cancelled at`, says that they did not stand."""
    is_void = pl.repeat(False, len(table.frame), eager=True)
    notes = []
    for role in (*_STATUS_ROLES, *_FLAG_ROLES):
        if role not in table.frame:
            continue
        cells = table.text_column(role)
        values = cells.drop_nulls().unique().sort()
        words = values.str.to_lowercase().str.extract_all(r"[\p{L}\d.]+")
        if role in _FLAG_ROLES:
            is_unset = words.list.join("_").is_in(STATUS_WORDS["unset"]) | values.str.to_lowercase().is_in(NULL_MARKERS)
            void_values = values.filter(~is_unset)
            condition = "is set"
        else:
            void_values = values.filter(_has_any_word(words, "void") & ~_has_any_word(words, "standing"))
            condition = f"is {' or '.join(void_values.head(5))}"
        if void_values.is_empty():
            continue
        is_marked = cells.is_in(void_values.implode()).fill_null(False)
        is_void = is_void | is_marked
        message = (
            f"Rows of {table.name} whose {table.original_name(role)} {condition} are no purchases, "
            f"and are left out: {is_marked.sum():,}. To count them, {_advise_skip(table, role)}."
        )
        notes.append(note("cancelled_orders", message))
    return is_void, notes


def _has_any_word(words: pl.Series, kind: str) -> pl.Series:
    return words.list.eval(pl.element().is_in(STATUS_WORDS[kind])).list.any()


def _read_amounts(frame: pl.DataFrame, quantities: pl.Series, weighted_events: Collection[str]) -> pl.DataFrame | None:
    """Return what each row adds to what its user has of its item, or None if no row undoes anything.

    The column `amount` is negative for a return, and null for an event such as a view. `is_dislike`
    marks the events that are named as returns.
    """
    events = frame.get_column("event", default=pl.Series(dtype=pl.String))
    names = {event: normalize_column_name(event) for event in events.drop_nulls().unique()}
    undoing_names = {*CANCELLATION_EVENTS, *RETURN_EVENTS}
    undoing = [event for event, name in names.items() if name in undoing_names and name not in weighted_events]
    returns = [event for event, name in names.items() if name in RETURN_EVENTS]
    purchases = [event for event, name in names.items() if name in PURCHASE_EVENTS]
    if not purchases:  # the file has its own word for them
        purchases = [event for event, name in names.items() if name not in (*DEFAULT_EVENT_WEIGHTS, *undoing_names)]
    if not undoing and not (quantities <= 0).any():
        return None
    amount = pl.lit(quantities)
    is_dislike = pl.lit(False)
    # Beside events or ratings, a quantity of 0 only says that none was recorded.
    if "event" in frame or "rating" in frame:
        amount = amount.replace(0, 1)
    if "event" in frame:
        event = pl.col("event")
        is_purchase = event.is_in(purchases) | event.is_null()
        amount = pl.when(event.is_in(undoing)).then(-amount.abs()).when(is_purchase).then(amount)
        is_dislike = event.is_in(returns).fill_null(False)
    return frame.select(amount=amount, is_dislike=is_dislike)


def _parse_quantities(table: Table) -> tuple[pl.Series, list[Note]]:
    """Parse quantities, with 1 where there is none. Accounts write -2 as (2) or 2-, too."""
    if "quantity" not in table.frame:
        return pl.repeat(1.0, len(table.frame), eager=True), []
    cells = table.frame["quantity"]
    if not cells.dtype.is_numeric():
        cells = table.text_column("quantity")
    quantities = cast_or_null(cells, pl.Float64)
    if quantities.count() < cells.count():
        signed = cells.str.replace(r"^\((.*)\)$|^(.*\d)-$|^'?[-\u2212\u2013] ?(.*)$", "-${1}${2}${3}")
        numbers = signed.str.extract(r"^[-+]?\d(?:[\d.,]*\d)?", 0)
        quantities = parse_numbers(replace(table, frame=table.frame.with_columns(numbers)), "quantity")
    notes = []
    if quantities.count() < cells.count():
        rows = table.frame[ROW_NUMBER].filter(cells.is_not_null() & quantities.is_null())
        message = (
            f"Cells of {table.original_name('quantity')} in {table.name} that hold no number count as 1: "
            f"{len(rows):,}, from row {rows[0]} on."
        )
        notes.append(note("unread_cells", message))
    return quantities.fill_nan(None).fill_null(1), notes


def _find_undone_rows(table: Table, lines: pl.DataFrame) -> tuple[pl.Series, list[Note]]:
    """Mark the returns, and the purchases that they use up. A return undoes the latest purchases before it.

    An event that is named as a return stays, as a dislike, unless its user still has some of the item.
    """
    amount = pl.col("amount")
    # Hashes compare in a fraction of the time that strings take.
    lines = lines.with_row_index().with_columns(pair=pl.col("user").hash(1) ^ pl.col("id").hash(2))
    times = ["time"] if "time" in lines else []
    lines = lines.select("index", "pair", "amount", "is_void", "is_dislike", *times)
    returned_pairs = lines["pair"].filter(lines["amount"] < 0).implode()
    ledger = lines.filter(pl.col("pair").is_in(returned_pairs), amount.is_not_null())
    # A refunded order may list its refund too, which must not undo another purchase.
    void_pairs = pl.col("pair").filter("is_void", amount > 0).implode()
    ledger = ledger.filter(~(pl.col("is_void") & pl.col("pair").is_in(void_pairs)))
    ledger = ledger.sort(*times, amount < 0, "index")

    # A purchase is used up if the balance later falls to what it was before it.
    ledger = ledger.with_columns(balance=amount.cum_sum().over("pair"))
    balance = pl.col("balance")
    is_used_up = balance.cum_min(reverse=True).over("pair") <= balance - amount + _QUANTITY_TOLERANCE
    purchases = ledger.with_columns(is_used_up=is_used_up).filter(amount > 0)
    used_up = purchases.filter("is_used_up")["index"]
    standing_pairs = purchases.filter(~pl.col("is_used_up"))["pair"].implode()
    dislikes = ledger.filter("is_dislike", ~pl.col("pair").is_in(standing_pairs))["index"]

    is_return = (lines["amount"] <= 0).fill_null(False).scatter(dislikes, False)
    is_undone = is_return.clone().scatter(used_up, True)
    if not is_undone.any():
        return is_undone, []

    remedies = []
    if "quantity" in table.frame:
        remedies.append(_advise_skip(table, "quantity"))
    if "event" in table.frame:
        remedies.append("give the event a --weight")
    first_row = table.frame[ROW_NUMBER].filter(lines["amount"] <= 0)[0]
    message = (
        f"{table.name} has cancellations or returns, from row {first_row} on. "
        f"Left out are {is_return.sum():,} of them, and the purchases that they wholly undo: {len(used_up):,}. "
        f"To count every row, {', and '.join(remedies)}."
    )
    return is_undone, [note("undone_purchases", message)]
