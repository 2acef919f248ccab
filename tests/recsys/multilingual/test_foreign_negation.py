import pytest

from recgraph.recsys.multilingual.languages import LANGUAGES
from recgraph.recsys.multilingual.negation import split_spans


@pytest.mark.parametrize(
    ("code", "request_text", "refused"),
    [
        ("es", "una comedia sin terror, guerra o drama", ["terror, guerra o drama"]),
        ("es", "sin terror, una comedia o un drama", ["terror"]),
        ("es", "no quiero terror pero sí comedia", ["terror"]),
        ("es", "no me gustan las películas con guerra", ["las películas con guerra"]),
        ("es", "¿Terror? No gracias", ["¿Terror"]),
        ("es", "No, una comedia", []),
        ("pt", "nao quero terror", ["terror"]),
        ("de", "Horror mag ich nicht so", ["Horror mag ich"]),
        ("de", "leckere glutenfreie Kekse", ["gluten"]),
        ("tr", "korku olmayan bir film", ["korku"]),
        ("ja", "ホラー以外のコメディ", ["ホラー"]),
    ],
)
def test_a_negator_covers_what_it_refuses(code, request_text, refused):
    assert [span.text for span in split_spans(request_text, LANGUAGES[code]) if span.is_refused] == refused
