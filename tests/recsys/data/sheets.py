"""A small shop, and the ways to save it."""

import gzip

import polars as pl

ITEMS = pl.DataFrame(
    {
        "SKU": ["007", "7", "A-12"],
        "Product Name": ["Café Buds", "Studio Pro", "Kids' Set"],
        "Brand": ["Sony", "Bose", "JBL"],
        "Colours": ["Black|Red", "White", "Blue|Pink"],
        "Price": [19.99, 1249.5, 24.0],
        "Description": ["Light buds for a run.", "Closed cups for mixing.", "A volume limit for children."],
    }
)
EVENTS = pl.DataFrame(
    {
        "Customer ID": ["0042", "0042", "42"],
        "SKU": ["007", "7", "A-12"],
        "Stars": [4.5, 1.0, 5.0],
        "Date": ["2024-03-14", "2024-03-02", "2024-01-25"],
    }
)
WRITERS = {
    "csv": pl.DataFrame.write_csv,
    "tsv": lambda frame, path: frame.write_csv(path, separator="\t"),
    "xlsx": pl.DataFrame.write_excel,
    "jsonl": pl.DataFrame.write_ndjson,
    "json": pl.DataFrame.write_json,
    "parquet": pl.DataFrame.write_parquet,
}


def save_frame(frame, path):
    plain = path.with_name(path.name.removesuffix(".gz"))
    WRITERS[plain.suffix[1:]](frame, plain)
    if plain != path:
        path.write_bytes(gzip.compress(plain.read_bytes()))
        plain.unlink()
    return path


def write_file(folder, name, text):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


def get_codes(report):
    return [note["code"] for note in report["notes"]]
