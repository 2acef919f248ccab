"""What the cells of an items file mean: several values, none, a date, or markup."""

import polars as pl
import pytest

from recgraph.core.markup import strip_markup, strip_markup_column
from recgraph.recsys.data.user_files import ImportOptions, read_user_data


def read_columns(columns, **options):
    size = len(next(iter(columns.values())))
    parsed = read_user_data(
        {"id": list(map(str, range(size))), "title": "Item", **columns}, None, ImportOptions(**options)
    )
    return parsed.catalog.frame.drop("id", "title").to_dict(as_series=False), [note["code"] for note in parsed.notes]


def read_cells(name, cells, **options):
    return read_columns({name: cells}, **options)[0][name]


@pytest.mark.parametrize(
    ("name", "cells", "first"),
    [
        ("country", ["France, Belgium", "Spain"], ["France", "Belgium"]),
        ("country", ["Korea, Republic of, Japan", "Spain"], ["Korea, Republic of", "Japan"]),
        ("listed_in", ["Dramas, Sci-Fi & Fantasy", "Comedies, Dramas", "Dramas"], ["Dramas", "Sci-Fi & Fantasy"]),
        ("good_for", ["Hiking, Camping", "Hiking", "Running"], ["Hiking", "Camping"]),
        ("good_for", ["Hiking; Camping", "Running"], ["Hiking", "Camping"]),
        ("skills", ["Python,SQL", "Excel"], ["Python", "SQL"]),
        ("studios", ["Lark, Inc., Pine Films", "Moss"], ["Lark, Inc.", "Pine Films"]),
        ("director", ["Ada Renn, Tom Vale", "Ida Moss"], ["Ada Renn", "Tom Vale"]),
        ("cast", ["Sam Orr, Jr., Tom Vale, Avi", "Ida Moss"], ["Sam Orr, Jr.", "Tom Vale", "Avi"]),
        ("artists", ["Lark, Juno", "Juno"], ["Lark", "Juno"]),
        ("authors", ["Renn, Adela, 1851-1920; Vale, Tom", "Moss, Ida"], ["Renn, Adela, 1851-1920", "Vale, Tom"]),
        ("authors", ["Renn, A. B.", "Ida Moss, Tom Vale", "Kit Orr, Tom Vale"], ["Renn, A. B."]),
        ("ingredients", ["dough (flour, water), salt"], ["dough (flour, water)", "salt"]),
        ("features", ["1,200 W, timer"], ["1,200 W", "timer"]),
        ("sizes", ["38,40", "42"], ["38", "40"]),
        ("sizes", ["104,110,116", "98"], ["104", "110", "116"]),
        ("fits", ["38, 40", "42"], ["38", "40"]),
        ("kinds", ['[{"id": 1, "name": "Sci, Fi"}, {"id": 2, "name": "Caf\\u00e9"}]', "[]"], ["Sci, Fi", "Café"]),
        ("kinds", ["[{'id': 1, 'name': \"Kids' TV\", 'logo': None}]", None], ["Kids' TV"]),
        ("kinds", ['[{"id": "1", "description": "Action"}]'], ["Action"]),
        ("collection", ["{'id': 1, 'name': 'Orbit Collection'}"], ["Orbit Collection"]),
        ("kinds", ['["a \\"b\\"", "\\ud83d\\ude00", "R&amp;B"]'], ['a "b"', "😀", "R&B"]),
        ("kinds", ['c("Low Fat", "Quick")', "character(0)", "Easy"], ["Low Fat", "Quick"]),
        ("kinds", ['{red,"light, blue"}', "{}"], ["red", "light, blue"]),
        ("kinds", ["[Action, Drama]", "[War]"], ["Action", "Drama"]),
        ("categories", ["Wear > Tops, Wear > Sale", "Music"], ["Wear", "Tops", "Sale"]),
        ("categories", ["Wear > Tops, Music", "Wear > Hats"], ["Wear", "Tops", "Music"]),
        ("categories", ["Food > Herbs, Spices & Salt > Herbs"], ["Food", "Herbs, Spices & Salt", "Herbs"]),
        ("product_type", ["Home>Beds>Cots", "Home"], ["Home", "Beds", "Cots"]),
        ("tree", ['["Wear >> Tops >> Vests"]'], ["Wear", "Tops", "Vests"]),
        ("category", ["Wear &gt; Tops"], ["Wear", "Tops"]),
        ("categories", ["Shop/Men/Tops,Shop/Sale", "Shop/Women"], ["Shop", "Men", "Tops", "Sale"]),
    ],
)
def test_a_cell_with_several_values_is_a_list(name, cells, first):
    assert read_cells(name, cells)[0] == first


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("author", ["Renn, Adela, 1851-1920", "Moss, Idris", "Homer"]),
        ("authors", ["King, Stephen", "Le Guin, Ursula K.", "Thomas, Dylan", "Hardy, Thomas"]),
        ("author", ["García Márquez, Gabriel", "Doyle, Arthur Conan, Sir, 1859-1930", "King, Martin Luther, Jr."]),
        ("author_bio", ["Born in Leeds, she taught maths for twenty years."]),
        ("by", ["Renn, Adela", "Renn, Tom", "Moss, Ida"]),
        ("address", ["1 High St, Leeds", "Leeds"]),
        ("where", ["12 High St, Leeds, UK", "3 Mill Rd, Leeds, LS1", "9 Elm Ave, York"]),
        ("origin", ["Paris, France", "Lyon, France", "Austin, TX, USA", "Dallas, TX, USA", "Remote"]),
        ("maker", ["Acme, Inc.", "Acme", "Lark Co., Ltd."]),
        ("publisher", ["Farrar, Straus and Giroux", "Little, Brown", "Little"]),
        ("category", ["Books, Music & Film", "Books", "Toys"]),
        ("categories", ["Clothing, Shoes & Jewelry", "Toys"]),
        ("category", ["Audio/Video", "Toys", "Books"]),
        ("about", ["Warm, but light", "Warm, and it packs small", "Warm"]),
        ("highlights", ["A boy finds a map in the attic, and sets off to find the island that it shows."]),
        ("installs", ["1,000+", "10,000+", "1,000,000+"]),
        ("load", ["> 5 kg", "A>B", "light"]),
        ("format", ["[Blu-ray]", "[DVD]"]),
        ("specs", ['{"watts": 5, "volts": 12}', '{"watts": 5, "volts": 6}']),
    ],
)
def test_a_cell_with_one_value_stays_whole(name, cells):
    assert read_cells(name, cells) == cells


def test_a_comma_list_is_found_among_thousands_of_distinct_cells():
    cells = [f"topic{row % 97}, topic{row % 89}, topic{row % 83}" for row in range(100, 5100)]
    assert read_cells("about", cells)[0] == ["topic3", "topic11", "topic17"]


def test_a_guessed_list_is_reported_and_an_option_keeps_it_whole():
    cells = ["France, Spain", "Spain"]
    assert read_columns({"country": cells})[1] == ["split_cells"]
    assert read_cells("country", cells, types={"country": "category"}) == cells


def test_the_commas_in_a_real_list_separate_nothing():
    assert read_cells("tags", [["salt, coarse"], ["oil"]]) == ["salt, coarse", "oil"]


@pytest.mark.parametrize(
    ("name", "cells", "values"),
    [
        ("year_of_publication", ["1998", "0", "-720", "2003"], [1998, None, -720, 2003]),
        ("year", ["1998", "0000", "9999"], [1998, None, None]),
        ("average_rating", ["4.5", "0.0", "1"], [4.5, None, 1]),
        ("runtime", ["97", "0"], [97, None]),
    ],
)
def test_a_zero_that_means_unknown_is_empty_and_reported(name, cells, values):
    assert read_columns({name: cells}) == ({name: values}, ["unknown_values"])
    assert None not in read_cells(name, cells, types={name: "number"})


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("warranty_years", [2, 0]),
        ("rating", [1, 0]),
        ("age_rating", [6, 0]),
        ("rating_count", [4, 0]),
        ("score", [0.2, 0, 3]),
        ("stars", [120, 0]),
        ("price", [5, 0]),
        ("days_since_release", [44269, 12000]),
    ],
)
def test_other_numbers_are_kept(name, cells):
    assert read_columns({name: cells}) == ({name: cells}, [])


@pytest.mark.parametrize("regular", ["Regular price", "price"])
def test_the_price_is_the_sale_price_where_there_is_one(regular):
    columns, codes = read_columns({"Sale price": ["14", None, "0"], regular: ["24", "12", "6"]})
    assert columns == {"price": [14, 12, 6], "regular_price": [24, 12, 6], "on_sale": ["yes", "no", "no"]}
    assert codes == ["price_paid"]


def test_an_option_keeps_the_sale_price():
    columns = {"sale_price": [14, None], "price": [24, 12]}
    assert read_columns(columns, types={"sale_price": "number"}) == (columns, [])


@pytest.mark.parametrize(
    ("cells", "dates"),
    [
        ([44269, 45000], ["2021-03-14", "2023-03-15"]),
        (["44,269", "45 000"], ["2021-03-14", "2023-03-15"]),
        (["44269,75", "N/A", "0"], ["2021-03-14", None, None]),
        (["44269", "2 May 2020", "9133"], ["2021-03-14", "2020-05-02", "1925-01-01"]),
    ],
)
def test_serial_numbers_in_a_date_column_are_dates(cells, dates):
    assert read_columns({"added": cells}) == ({"added": dates}, ["serial_dates"])


@pytest.mark.parametrize("cells", [[25570.5, 25571], ["25570.5", "1970-01-03"]])
def test_serial_numbers_are_the_times_of_interactions(cells):
    events = {"user": ["u", "u"], "item": ["a", "b"], "InvoiceDate": pl.Series(cells, strict=False)}
    assert read_user_data(None, events, ImportOptions()).interactions["time"].to_list() == [129_600, 172_800]


@pytest.mark.parametrize(
    "text",
    [
        "Cable <USB-C> 2 m",
        "The <script> tag explained",
        "Use the <br> element, and <b> or <i>",
        "List<String> in size <S>, if a<b and c>d",
        "Ada <ada@example.org> <Limited Edition>",
        "R&notes; AT&T",
        "&#" + "1" * 5000 + ";",
    ],
    ids=lambda text: text[:20],
)
def test_text_that_is_no_html_is_kept(text):
    assert [strip_markup(text)] == strip_markup_column(pl.Series([text])).to_list() == [text]


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("<p>Cable <USB-C> 2 m</p>", "Cable <USB-C> 2 m"),
        ("<p>The <script> tag explained</p>", "The <script> tag explained"),
        ("<p>Write &lt;b&gt;bold&lt;/b&gt;</p>", "Write <b>bold</b>"),
        ("<p>Soft <b>cotton</b>, H<sub>2</sub>O</p><p>Two</p>", "Soft cotton, H2O Two"),
        ("<span>Red</span><span>Blue</span>", "Red Blue"),
        ('<a title="a > b" href=x>Link</a>', "Link"),
        ("one<br>two <BR /> three", "one two three"),
        ("<style>p > a {color: red}</style><o:p>Hi</o:p>", "Hi"),
        ("<p>if a<b and c>d, 1 < 2 <![x</p>", "if a<b and c>d, 1 < 2 <![x"),
        ("<p>&#" + "1" * 5000 + ";</p>", "&#" + "1" * 5000 + ";"),
    ],
    ids=lambda text: text[:20],
)
def test_html_gives_its_text(cell, text):
    assert [strip_markup(cell)] == strip_markup_column(pl.Series([cell])).to_list() == [text]
