"""The variants of a catalogue's products, such as sizes and colours, and how one item stands for several."""

from dataclasses import dataclass

import polars as pl

SHARED_STOCK = "#shared_stock"
"""The column that marks the variants whose stock is their product's, and so is counted once."""
_STOCK_WORDS = {"stock", "inventory", "qty", "quantity"}
_NOT_STOCK_WORDS = {"min", "max", "minimum", "maximum", "low", "policy", "tracker"}
_PRICE_COLUMNS = ("price", "variant_price", "sale_price")


@dataclass(frozen=True)
class Variants:
    """The cells in which the variants of a product differ.

    Attributes:
        frame: A row for each variant that is offered, with the `id` of its item. An item without variants has one.
        yes_values: For each column of yes and no, the values that mean yes.
    """

    frame: pl.DataFrame
    yes_values: dict[str, list]

    @property
    def columns(self) -> list[str]:
        """The attributes that the variants have values of their own for."""
        return [name for name in self.frame.columns if name not in ("id", SHARED_STOCK)]

    def summarize(self, frame: pl.DataFrame, category_columns: list[str]) -> pl.DataFrame:
        """Return a row for each `id` among some rows of `self.frame`, with the cells that its item shows.

        Categories are pooled, stock is added up, and a yes outweighs a no. Any other cell is the cheapest variant's.

        Args:
            frame: The rows, with all columns.
            category_columns: The columns whose values are pooled into lists.
        """
        prices = [name for name in self.columns if "price" in name.split("_") and frame[name].dtype.is_numeric()]
        prices.sort(key=lambda name: (name not in _PRICE_COLUMNS, len(name)))
        cheapest = pl.col(prices[0]).arg_min().fill_null(0) if prices else pl.lit(0)
        cells = []
        for name in self.columns:
            cell = pl.col(name)
            if name in self.yes_values:
                cells.append(cell.get(cell.is_in(self.yes_values[name]).arg_max().fill_null(0)))
            elif name in category_columns:
                values = cell.explode() if frame[name].dtype == pl.List else cell
                cells.append(values.drop_nulls().unique(maintain_order=True))
            elif is_stock_column(name) and frame[name].dtype.is_numeric():
                cells.append(_add_up_stock(name, is_shared=SHARED_STOCK in frame))
            else:
                cells.append(cell.get(cheapest))
        items = frame.group_by("id", maintain_order=True).agg(cells)
        pooled = [name for name in self.columns if items[name].dtype == pl.List]
        return items.with_columns(pl.when(pl.col(name).list.len() > 0).then(name).alias(name) for name in pooled)


def is_stock_column(name: str) -> bool:
    """Return whether a normalised column name is that of a count of stock."""
    words = set(name.split("_"))
    return bool(words & _STOCK_WORDS) and not words & _NOT_STOCK_WORDS and not name.endswith(("in_stock", "of_stock"))


def _add_up_stock(name: str, is_shared: bool) -> pl.Expr:
    counts = pl.col(name).clip(lower_bound=0)  # an oversold variant takes nothing from the others
    total = counts.sum()
    if is_shared:
        shared = pl.col(SHARED_STOCK)
        total = counts.filter(~shared).sum() + counts.filter(shared).max().fill_null(0)
    return pl.when(counts.count() > 0).then(total).alias(name)
