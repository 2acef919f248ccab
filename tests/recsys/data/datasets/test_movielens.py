import hashlib
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from recgraph.graphs import RecgraphError
from recgraph.recsys.data.datasets import movielens
from recgraph.recsys.data.sources import resolve_source

TITLE = "Misérables, Les (1995)"
FLAGS = "|".join("1" if genre in (8, 12) else "0" for genre in range(19))
LAYOUTS = {
    "1m": {"movies.dat": f"73::{TITLE}::Drama|Musical\n", "ratings.dat": "1::73::5::978300760\n"},
    "100k": {"u.item": f"73|{TITLE}|01-Jan-1995||http://example.org|{FLAGS}\n", "u.data": "1\t73\t5\t881250949\n"},
    "latest": {
        "movies.csv": f'movieId,title,genres\n73,"{TITLE}",Drama|Musical\n',
        "ratings.csv": "userId,movieId,rating,timestamp\n1,73,5.0,964982703\n",
    },
}


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_loads_with_its_accent(tmp_path, layout, encoding):
    for name, text in LAYOUTS[layout].items():
        (tmp_path / name).write_text(text, encoding)
    dataset = resolve_source(str(tmp_path), tmp_path).load()
    item = dataset.catalog.item(0)
    assert (item.id, item.title, item.attributes) == ("73", TITLE, {"year": 1995, "genres": ["Drama", "Musical"]})
    assert dataset.interactions.history("1").rows == [0]


def test_every_title_of_the_real_file_keeps_its_accents(real_data):
    dataset = movielens.read_1m(real_data / "ml-1m")
    lines = (real_data / "ml-1m" / "movies.dat").read_text("latin-1").splitlines()
    assert dataset.catalog.titles == [" ".join(line.split("::")[1].replace("&#8230;", "…").split()) for line in lines]
    assert len(dataset.interactions) == 1_000_209


def test_the_real_latest_set_loads(real_data):
    dataset = movielens.read_latest(real_data / "ml-latest-small")
    assert (len(dataset.catalog), len(dataset.interactions)) == (9742, 100_836)
    assert "(no genres listed)" not in dataset.catalog.rows_by_value["genres"]


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    """A server on loopback that offers a small ml-1m.zip."""
    archive = tmp_path / "ml-1m.zip"
    with zipfile.ZipFile(archive, "w") as zipped:
        for name, text in LAYOUTS["1m"].items():
            zipped.writestr(f"ml-1m/{name}", text)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(movielens, "BASE_URL", f"http://127.0.0.1:{server.server_port}")
        yield archive
        server.shutdown()


def test_a_set_is_downloaded_by_name_once(publisher, tmp_path, monkeypatch):
    monkeypatch.setitem(movielens.CHECKSUMS, "ml-1m", f"md5:{hashlib.md5(publisher.read_bytes()).hexdigest()}")
    assert resolve_source("ml-1m", tmp_path / "home").load().catalog.titles == [TITLE]
    publisher.unlink()
    assert resolve_source("ml-1m", tmp_path / "home").load().catalog.titles == [TITLE]


@pytest.mark.parametrize(("name", "message"), [("ml-1m", "fails its checksum"), ("ml-100k", "Can't download ml-100k")])
def test_a_failed_download_leaves_nothing(publisher, tmp_path, name, message):
    with pytest.raises(RecgraphError, match=message):
        resolve_source(name, tmp_path / "home").load()
    assert [path for path in (tmp_path / "home" / "downloads").iterdir() if path.is_dir()] == []
