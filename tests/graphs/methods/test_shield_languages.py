from dataclasses import replace
from uuid import uuid4

import pytest

from recgraph.core.errors import RecgraphError
from recgraph.graphs import Chat, Memory, import_data, shield
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.multilingual import engine as multilingual_engine

SHEET = """id,title,genres,year
ghost,The Haunted House,Horror,1999
shark,Shark Attack,Horror|Thriller,2004
wedding,The Wedding,Comedy|Romance,1994
office,Office Party,Comedy,2010
front,The Front,War|Drama,1957
pirates,Pirates of the South Sea,Adventure,1982
"""
GERMAN_SHEET = """id,title
1,Kabellose Kopfhörer mit Ladeschale
2,Teppich für das Wohnzimmer
3,Schuhe für Damen aus Leder
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cinema")
    (folder / "items.csv").write_text(SHEET, encoding="utf-8")
    return folder


@pytest.fixture
def cinema(context, folder):
    return replace(context, data=str(folder))


def get_ids(answer):
    return [item["id"] for item in answer["items"]]


def get_note(answer):
    (message,) = [note["message"] for note in answer["notes"] if note["code"] == "language"]
    return message


@pytest.mark.parametrize(
    ("request_text", "ids"),
    [
        ("una película de terror", {"ghost", "shark"}),
        ("sin terror", {"wedding", "office", "front", "pirates"}),
        ("eine Komödie, aber keine Romantik", {"office"}),
        ("ホラー以外のコメディ", {"wedding", "office"}),
    ],
)
def test_a_translated_value_is_required_or_ruled_out(cinema, request_text, ids):
    assert set(get_ids(shield.invoke({"request": request_text}, context=cinema))) == ids


def test_other_words_are_matched_by_meaning(cinema):
    assert get_ids(shield.invoke({"request": "фильм про акул", "k": 1}, context=cinema)) == ["shark"]


def test_the_note_names_the_language_and_quotes_what_was_not_read(cinema):
    answer = shield.invoke({"request": "una comedia después de 2000 sin payasos", "k": 1}, context=cinema)
    assert "Spanish" in get_note(answer)
    assert "“2000” could not be read" in get_note(answer)
    assert "“sin payasos” could not be checked" in get_note(answer)


def test_a_rule_in_another_language_holds(cinema):
    Memory("ana", cinema).add("nunca películas de terror")
    assert "shark" not in get_ids(shield.invoke({"request": "sharks", "user": "ana"}, context=cinema))


def test_a_chat_takes_a_foreign_no_for_a_refusal(cinema):
    reply = Chat(cinema).say("no quiero terror")
    assert set(get_ids(reply)) == {"wedding", "office", "front", "pirates"}
    assert "Spanish" in reply["messages"][-1].text


def test_keywords_count_only_in_the_catalogues_own_language(context, tmp_path):
    (tmp_path / "items.csv").write_text(GERMAN_SHEET, encoding="utf-8")
    resources = Resources(replace(context, data=str(tmp_path)))
    assert resources.find_multilingual_engine(["de"]).bm25_index.has_any_term("Ladeschale")
    assert not resources.find_multilingual_engine(["es"]).bm25_index.has_any_term("Ladeschale")


def test_a_large_catalogue_is_embedded_by_the_command_that_the_note_gives(context, tmp_path, monkeypatch):
    monkeypatch.setattr(multilingual_engine, "MAX_ITEMS_EMBEDDED_ON_DEMAND", 2)
    resources = Resources(context)
    loaded = {encoder.name: encoder for encoder in (resources.engine.encoder, resources.multilingual_encoder)}
    monkeypatch.setattr("recgraph.core.neural.encoder.Encoder", loaded.get)  # each import would load them again
    name = uuid4().hex
    path = tmp_path / "items.csv"
    path.write_text(f"{SHEET}new,{name},Drama,2020\n", encoding="utf-8")
    import_data(name, path)

    def ask():
        return shield.invoke({"request": "фильм про акул", "k": 1}, context=replace(context, data=name))

    assert f"recgraph data import --name {name} --multilingual" in get_note(ask())
    import_data(name, multilingual=True)
    assert get_ids(ask()) == ["shark"]

    path.write_text(f"{SHEET}new,{name} II,Drama,2020\n", encoding="utf-8")
    import_data(name, path)
    assert "--multilingual" not in get_note(ask())


def test_multilingual_and_no_embed_exclude_each_other(folder):
    with pytest.raises(RecgraphError, match="--no-embed"):
        import_data("unembedded", folder, embed=False, multilingual=True)
