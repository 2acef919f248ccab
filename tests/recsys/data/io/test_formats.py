import csv
import gzip
import io
import zipfile
from datetime import date, datetime

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from recgraph.graphs import RecgraphError
from recgraph.recsys.data.import_options import ImportOptions
from recgraph.recsys.data.io import limits
from recgraph.recsys.data.io.table import read_text
from recgraph.recsys.data.user_files import read_user_data
from tests.recsys.data.sheets import EVENTS, ITEMS, WRITERS, save_frame, write_file

CLEAN = [
    ("007", "Café Buds", "Sony", ["Black", "Red"], 19.99, "Light buds for a run."),
    ("7", "Studio Pro", "Bose", ["White"], 1249.5, "Closed cups for mixing."),
    ("A-12", "Kids' Set", "JBL", ["Blue", "Pink"], 24.0, "A volume limit for children."),
]
LOG = [("0042", "007", 4.5, 1710374400), ("0042", "7", 1.0, 1709337600), ("42", "A-12", 5.0, 1706140800)]
SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=60)


def read(items=None, interactions=None, **options):
    parsed = read_user_data(items, interactions, ImportOptions(**options))
    return (
        parsed.catalog and parsed.catalog.frame.rows(),
        None if parsed.interactions is None else parsed.interactions.drop("#row").rows(),
    )


@pytest.mark.parametrize("kind", [*WRITERS, "csv.gz", "jsonl.gz", "xlsx.gz", "parquet.gz"])
def test_every_format_gives_the_same_data(tmp_path, kind):
    assert read(save_frame(ITEMS, tmp_path / f"i.{kind}"), save_frame(EVENTS, tmp_path / f"e.{kind}")) == (CLEAN, LOG)


def test_frames_may_hold_lists_dates_and_an_index():
    items = ITEMS.with_columns(pl.col("Colours").str.split("|"))
    events = EVENTS.with_columns(pl.col("Date").str.to_date())
    assert read(items.lazy(), events) == (CLEAN, LOG)
    items, events = (pd.DataFrame(frame.to_dict(as_series=False)) for frame in (items, events))
    events["Date"] = pd.to_datetime(events["Date"])
    assert read(items.set_index("SKU").astype({"Brand": "category"}), events) == (CLEAN, LOG)


def test_ids_that_pandas_made_floats_are_whole_again():
    events = pd.DataFrame({"user": [1, None], "item": [10, 11], "time": pd.to_datetime(["2024-01-25 01:00+01:00"] * 2)})
    assert read(None, events)[1] == [("1", "10", 1706140800)]


def test_json_may_nest_and_mix_its_types(tmp_path):
    lines = '{"id": 7, "title": "A", "tags": ["x", "y"], "price": NaN}\n\n'
    lines += '{"id": "007", "title": "B", "tags": "z", "price": 2.5, "size": {"width": 3}}\n'
    catalog = read_user_data(write_file(tmp_path, "i.jsonl", lines), None, ImportOptions()).catalog
    assert catalog.frame.to_dicts() == [
        {"id": "7", "title": "A", "tags": ["x", "y"], "price": None, "size_width": None},
        {"id": "007", "title": "B", "tags": ["z"], "price": 2.5, "size_width": 3},
    ]


@pytest.fixture
def workbook(tmp_path):
    book = xlsxwriter.Workbook(tmp_path / "shop.xlsx", {"default_date_format": "dd/mm/yy"})
    book.add_worksheet("Read me").write(0, 0, "Prices include tax")
    stock, orders = book.add_worksheet("Stock"), book.add_worksheet("Orders")
    stock.write(1, 1, "Spring list")
    for at, row in enumerate([ITEMS.columns, *ITEMS.rows()]):
        stock.write_row(3 + 2 * at, 1, [7 if cell == "7" else cell for cell in row])
    for at, row in enumerate([EVENTS.columns, *EVENTS.with_columns(pl.col("Date").str.to_date()).rows()]):
        orders.write_row(at, 0, row)
    return book


def test_each_part_finds_its_sheet_in_one_workbook(workbook):
    workbook.close()
    assert read(workbook.filename, workbook.filename) == (CLEAN, LOG)
    assert read_user_data(workbook.filename, None, ImportOptions()).tables["items"].frame["#row"].to_list() == [
        6,
        8,
        10,
    ]


def test_two_sheets_that_fit_need_a_choice(workbook):
    workbook.add_worksheet("Old stock").write_row(0, 0, ["id", "name"])
    workbook.close()
    with pytest.raises(RecgraphError, match=r"Stock, Old stock\. Name one with --sheet"):
        read(workbook.filename)
    assert read(workbook.filename, sheets=["stock"])[0] == CLEAN


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("i.xlsx", b"id,title\n1,A\n", "can't be read as a workbook"),
        ("i.parquet", b"PAR1", "not a whole Parquet file"),
        ("i.csv.gz", gzip.compress(b"id,title\n1,A\n")[:-9], "Can't unpack"),
        ("i.jsonl", b'{"id": 1, "title": "A"}\n{"id": 2,}\n', "line 2, can't be read as JSON"),
        ("i.jsonl", b"\n", "is empty"),
        ("i.csv", bytes(range(256)) * 4, "is not text"),
        ("i.csv", b"id,title\n1," + b"x" * (limits.MAX_CELL_BYTES + 1), "row 2: title is .* over the limit of 1 MB"),
        ("i.csv", b"id,title\n1," + b"x" * limits.MAX_ROW_BYTES, "line 2, is longer than the limit of 16 MB"),
        ("i.csv", b"id,title" + b"".join(b",c%d" % n for n in range(2000)), "2,002 columns; the limits are"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_or_oversized_file_is_refused(tmp_path, name, content, message):
    with pytest.raises(RecgraphError, match=message):
        read(write_file(tmp_path, name, content))


def test_a_file_that_unpacks_to_too_much_is_refused_before_its_end(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SAFE_UNPACKED_BYTES", limits.MB)
    zeros = b"0" * 20 * limits.MB
    with zipfile.ZipFile(tmp_path / "i.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", zeros)
    cut = write_file(tmp_path, "i.csv.gz", gzip.compress(zeros)[:-100])  # its broken end is never reached
    for path in (cut, tmp_path / "i.xlsx"):
        with pytest.raises(RecgraphError, match="unpacks to over"):
            read(path)


WORDS = st.lists(st.sampled_from(["Crème", "5", "=A1", "O'Hara", '12"', "a,b", "c;d", "x|y", "R&D", "€"]), max_size=4)
ROWS = st.lists(st.tuples(WORDS, st.integers(1, 10**7)), min_size=1, max_size=6)


@SEEDED
@given(
    rows=ROWS,
    separator=st.sampled_from(",;\t"),
    comma=st.booleans(),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    above=st.sampled_from([[], [["Price list; spring, 2024"], []], [["Stock", "", ""], ["", "", ""]]]),
    case=st.sampled_from([str.lower, str.upper, str.title]),
)
def test_a_csv_file_reads_alike_however_it_is_saved(
    tmp_path_factory, rows, separator, comma, encoding, ending, quoting, above, case
):
    items = [(f"0{at}", " ".join(["Item", *words]), cents / 100) for at, (words, cents) in enumerate(rows)]
    spelled = str.maketrans(",.", ".,") if comma else {}
    body = [(*item[:2], f"{item[2]:,.2f}".translate(spelled)) for item in items]
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=ending, quoting=quoting).writerows(
        [*above, [case(name) for name in ("item id", "title", "price")], body[0], ["", "", ""], *body[1:]]
    )
    assert read(write_file(tmp_path_factory.getbasetemp(), "i.csv", text.getvalue().encode(encoding)))[0] == items


@SEEDED
@given(
    days=st.lists(st.dates(date(1970, 1, 1), date(2060, 1, 1)), max_size=4),
    spelling=st.sampled_from(
        [
            "%Y-%m-%d",
            "%d/%m/%Y",
            "%m/%d/%y",
            "%d.%m.%Y",
            "%d-%m-%Y",
            "%d %b %Y",
            "%a, %d-%b-%y",
            "%B %d, %Y",
            "%Y/%m/%d",
        ]
    ),
    clock=st.sampled_from([" %H:%M", " %H:%M:%S", " %I:%M %p", "T%H:%M:%S.000Z", " %H:%M:%S UTC", " %H:%M:%S +0000"]),
)
def test_dates_read_alike_however_they_are_spelled(days, spelling, clock):
    moments = [datetime(day.year, day.month, day.day, 13, 5) for day in (*days, date(2024, 3, 25))]
    events = {"user": "u", "item": "i", "date": [moment.strftime(spelling + clock) for moment in moments]}
    assert [row[2] for row in read(None, events)[1]] == [(m - datetime(1970, 1, 1)).total_seconds() for m in moments]


@settings(SEEDED, max_examples=200)
@given(
    start=st.sampled_from([b"", b"id,title,price\n", b"user;item;date\n", b'{"id":', b'[{"title": "A", "tags": ']),
    rest=st.lists(st.sampled_from([*(bytes([b]) for b in b'\n\n,,;"[]{}:1a. <\0\xff'), b"null", b"1/2/03"])),
    kind=st.sampled_from(["csv", "csv", "jsonl", "item", "inter"]),
)
def test_no_file_gives_any_error_but_ours(tmp_path_factory, start, rest, kind):
    path = write_file(tmp_path_factory.getbasetemp(), f"any.{kind}", start + b"".join(rest))
    try:
        items, events = read(None, path) if start.startswith(b"user") else read(path)
    except RecgraphError as error:
        assert path.name in str(error)
    else:
        assert all(isinstance(cell, str) and cell for row in items or events for cell in row[:2])


@pytest.mark.parametrize(
    ("rows", "titles"),
    [
        ([r'"1";"Say \"When\"; A Memoir"', r'"2";"The 12\" Single"'], ['Say "When"; A Memoir', 'The 12" Single']),
        ([r'"1";"\"Heroes\""', r'"2";"AC\\DC\\"', r"3;A 7\" disc"], ['"Heroes"', "AC\\DC\\", 'A 7" disc']),
        ([r'"1";"Drive C:\"', r'"2";"Say ""When"""'], ["Drive C:\\", 'Say "When"']),
        ([r'"1";"Write \""a\"" in JSON"'], [r"Write \"a\" in JSON"]),
    ],
)
def test_a_backslash_escapes_a_quote_only_where_the_file_is_no_standard_csv(tmp_path, rows, titles):
    path = write_file(tmp_path, "i.csv", "\n".join(["Our list", '"id";"title"', *rows]))
    assert [row[1] for row in read(path)[0]] == titles


def test_a_stray_quote_among_escaped_ones_is_refused(tmp_path):
    path = write_file(tmp_path, "i.csv", 'id,title\n1,"Say \\"When\\" now"\n2,"A 12" disc"\n')
    with pytest.raises(RecgraphError, match="line 3 has a stray quote"):
        read(path)


def test_utf8_whose_only_other_character_is_a_minus_is_not_taken_for_windows_1252(tmp_path):
    text = "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID,Country\n"
    text += "700001,41001,BRASS DOOR HOOK,4,2021-03-21 08:10:00,1.95,501,Ireland\n" * 6
    text += "C700005,41004,WOODEN EGG CUP,\u22122,2021-03-26 11:00:00,0.85,503,Ireland\n" * 2
    assert read_text(write_file(tmp_path, "i.csv", text)) == text
