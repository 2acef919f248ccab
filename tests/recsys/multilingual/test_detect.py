import pytest

from recgraph.recsys.multilingual.detect import detect_language


@pytest.mark.parametrize(
    ("request_text", "name"),
    [
        ("una película de terror", "Spanish"),
        ("pelicula de miedo", "Spanish"),
        ("sin terror", "Spanish"),
        ("El terror no me gusta", "Spanish"),
        ("una película como The Matrix", "Spanish"),
        ("kabellose Kopfhörer", "German"),
        ("keine Horrorfilme", "German"),
        ("un film d'horreur", "French"),
        ("фильм ужасов", "Russian"),
        ("фільм жахів", "Ukrainian"),
        ("怖いホラー映画", "Japanese"),
        ("我想看科幻电影", "Chinese"),
        ("डरावनी फिल्म", "Hindi"),
        ("หนังผี", "the Thai script"),
    ],
)
def test_the_language_is_named(demo, request_text, name):
    assert detect_language(request_text, demo).name == name


@pytest.mark.parametrize(
    "request_text",
    [
        "",
        "1984",
        "hary poter",
        "wireles hedphones",
        "like La Dolce Vita",
        "like el secreto de sus ojos",
        "I loved Das Leben der Anderen",
        "films by 宮崎駿",
        "Pedro Almodóvar",
        "film noir",
        "crème brûlée",
        "chili con carne",
        "sans serif",
        "10 µf capacitor",
    ],
)
def test_typos_names_titles_and_loan_words_are_english(demo, request_text):
    assert detect_language(request_text, demo) is None
