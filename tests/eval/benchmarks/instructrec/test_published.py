import numpy as np
import pytest

from recgraph.core.errors import RecgraphError
from tests.eval.benchmarks.instructrec.files import dump_visible_text, make_user, prepare_benchmark, write_domain

RIVALS = [str(item) for item in range(20, 29)]


def test_a_case_is_the_instruction_the_files_candidates_and_the_last_item(tmp_path):
    benchmark, cases, training = prepare_benchmark(write_domain(tmp_path, [make_user([3, 1, 2]), make_user([1, 4])]))
    assert cases["0"].ask == {"request": "Something gentle.", "user": "0", "candidates": [*RIVALS, "2"]}
    assert (cases["0"].targets, cases["0"].history) == (["2"], ["3", "1"])
    assert training.interactions.history("0").reviews == ["review of 3", "review of 1"]
    assert training.catalog.ids == ["1", "2", "3", "4", *RIVALS]
    assert cases["0"].advert["id"] not in training.catalog.rows
    assert "made-up" in benchmark.protocol["adverts"]
    assert benchmark.caveats == []


def test_the_held_out_review_is_nowhere_even_if_the_history_repeats_it_or_the_target(tmp_path):
    reviews = ["zanzibar at first", "fine", "zanzibar again", "zanzibar again"]
    benchmark, cases, training = prepare_benchmark(
        write_domain(tmp_path, [make_user([2, 1, 3, 2], reviewText=reviews)])
    )
    text = dump_visible_text(benchmark, cases, training)
    assert "fine" in text
    assert "zanzibar" not in text
    assert "quokka" not in text
    assert cases["0"].history == ["1", "3"]
    assert "repeats the target" in benchmark.caveats[0]


def test_groups_and_weights_follow_the_training_counts(tmp_path):
    # Item 1 is met three times and item 2 once: log counts of 2 log 2 and log 2, which standardise to 1 and -1.
    # Item 5, never met, is at -3.
    rows = [make_user([1, 2]), make_user([1, 2, 5]), make_user([1, 5]), make_user([1])]
    _, cases, _ = prepare_benchmark(write_domain(tmp_path, rows))
    assert [case.weight for case in cases.values()] == pytest.approx([0.7311, 0.9526, 0.9526, 0.2689], abs=1e-4)
    assert [case.group for case in cases.values()] == ["less active", "more active", "less active", "less active"]


def test_the_eleventh_candidate_is_the_advert_and_a_folder_means_that_variant(tmp_path):
    write_domain(tmp_path, [make_user([1, 2])])
    advert = {"ads_title": "Zoom Tyres", "ads_description": "['<b>Grip</b>', '']"}
    write_domain(
        tmp_path, [make_user([1, 2], ranked_lists=np.array([2, *range(20, 29), 999]), **advert)], variant="_1ads"
    )
    benchmark, cases, _ = prepare_benchmark(tmp_path)
    assert cases["0"].ask["candidates"] == ["2", *RIVALS]
    assert cases["0"].advert == {"id": "advert", "title": "Zoom Tyres", "description": "Grip"}
    assert "_1ads" in benchmark.protocol["adverts"]


def test_descriptions_lose_their_brackets_and_markup(tmp_path):
    descriptions = {
        1: "['', '']",
        2: "[Nan]",
        3: """['<div>It\\'s', "good &amp; short"]""",
        4: "['Twas] so",
        5: "long " * 60_000,
    }
    *_, training = prepare_benchmark(write_domain(tmp_path, [make_user([1, 2, 3, 4, 5])], descriptions=descriptions))
    *short, long = training.catalog.frame["description"][:5]
    assert short == [None, None, "It's good & short", "['Twas] so"]
    assert 990 < len(long) <= 1000


@pytest.mark.parametrize(
    ("names", "ids"), [(["A", "B"], ["A", "B"]), ([["A", "A"], ["B", "B"]], ["A", "B"]), (["A", "A"], ["0", "1"])]
)
def test_users_are_named_by_reviewer_where_that_tells_them_apart(tmp_path, names, ids):
    assert (
        list(prepare_benchmark(write_domain(tmp_path, [make_user([1, 2], reviewerID=name) for name in names]))[1])
        == ids
    )


def test_what_bends_the_protocol_is_counted(tmp_path):
    rows = [make_user([20, 2], instruction="word " * 500), make_user([1, 21], instruction=float("nan"))]
    benchmark, cases, _ = prepare_benchmark("demo", cases=write_domain(tmp_path, rows))
    assert len(cases["0"].ask["request"]) <= 2000
    for phrase in ("instruction is empty", "clipped", "has seen", "fewer than 10"):
        assert [caveat for caveat in benchmark.caveats if phrase in caveat and ": 1" in caveat]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (make_user([1, 2], ranked_lists=[3, 4]), "row 0: the candidates lack the target, 2"),
        (make_user([1, 2], reviewText=["one"]), "row 0: there are 2 items and 1 reviews"),
        (make_user([1, 2], asin=["B01", "B02"]), "row 0: asin is wrong"),
        (make_user([77, 2]), "lacks 1 of the pickle's items, such as 77"),
        ({"asin": [1, 2]}, "has no column reviewText"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, message):
    with pytest.raises(RecgraphError, match=message):
        prepare_benchmark(write_domain(tmp_path, [row]))


def test_a_wrong_path_or_option_says_what_to_give(tmp_path):
    with pytest.raises(RecgraphError, match="recgraph data instruct"):
        prepare_benchmark("demo")
    books = write_domain(tmp_path, [make_user([1, 2])])
    with pytest.raises(RecgraphError, match="Leave --negatives out"):
        prepare_benchmark(books, negatives=99)
    write_domain(tmp_path, [make_user([1, 2])], domain="yelp")
    with pytest.raises(RecgraphError, match=r"booksAll_recagent\.pkl, yelpAll_recagent\.pkl"):
        prepare_benchmark(tmp_path)
    (tmp_path / "combined_books_asin_mapping.csv").unlink()
    with pytest.raises(RecgraphError, match=r"combined_books_asin_mapping\.csv\. Put it beside"):
        prepare_benchmark(books)


def test_the_sample_in_the_authors_layout(real_data):
    _, cases, training = prepare_benchmark(real_data / "format-samples" / "instructrec")
    assert len(cases) == 77
    for case in cases.values():
        assert case.targets[0] in case.ask["candidates"]
        assert case.targets[0] not in case.history
        assert set(case.ask["candidates"]) <= set(training.catalog.ids)
    assert not training.catalog.frame["description"].str.contains(r"^\['|<div").any()
