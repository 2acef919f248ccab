"""Readers that turn users' files into typed tables.

- `table`: the `Table` class, and the reader of CSV and other text.
- `formats`: workbooks, JSON, Parquet and data frames.
- `quotes`: CSV that escapes quotes with a backslash.
- `ids`: ids that were saved as 501.0.
- `interaction_columns`: which column of interactions is the user, the item, the quantity and so on.
- `samples`: the sample of cells by which a column is judged.
- `limits`: size limits for files.
- `column_roles`: which column is the id, the title, the user and so on.
- `column_types`: infers and parses the types of a catalogue's columns.
- `cell_lists`, `list_literals`: cells that hold several values.
- `variant_rows`, `option_pairs`: several rows for one product.
- `missing_values`, `hidden_items`: numbers that mean none, and rows that are not on offer.
- `item_columns`: the names by which files say these things.
- `numbers`, `dates`: parsers of numbers and times.
- `item_lists`: files that list items by title or id.
- `history`: one user's history, as from Letterboxd or Goodreads.
"""
