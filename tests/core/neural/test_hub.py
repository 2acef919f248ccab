import pytest
from huggingface_hub import constants

from recgraph.core.errors import RecgraphError
from recgraph.core.neural.hub import fetch_encoder, fetch_model
from tests.model_server import Response

NAME = "owner/model"
COMMIT = "a" * 40
NEEDED = {"config.json", "model.safetensors", "tokenizer.json", "1_Pooling/config.json"}
NEEDED |= {"generation_config.json", "modules.json", "sentence_bert_config.json", "tokenizer_config.json", "vocab.json"}
NEEDED |= {"emoji.json", "entity_vocab.json"}  # a few tokenizers have files of their own
OTHERS = {"pytorch_model.bin", "modeling.py", "onnx/model.onnx", "onnx/config.json", "runs/log.json", "README.md"}
OTHERS |= {"data_config.json", "eval_results.json", "trainer_state.json"}


@pytest.fixture
def hub(model_server, monkeypatch, tmp_path):
    """An empty cache, with the loopback server in the place of the Hub."""
    monkeypatch.setattr(constants, "ENDPOINT", model_server.url)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    return model_server


@pytest.fixture
def downloads(hub, monkeypatch, tmp_path):
    """Offers a model with every kind of file, and lists those that are fetched."""
    fetched, stored = [], tmp_path / "models--owner--model"

    def download(repo_id, filename):
        path = stored / "snapshots" / COMMIT / filename
        if not path.exists():
            fetched.append(filename)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("{}")
        (stored / "refs").mkdir(exist_ok=True)
        (stored / "refs" / "main").write_text(COMMIT)
        return str(path)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    listing = {"id": NAME, "sha": COMMIT, "siblings": [{"rfilename": file} for file in sorted(NEEDED | OTHERS)]}
    hub.play(lambda _: Response(listing))
    return fetched


def test_a_folder_is_used_as_it_is(tmp_path):
    assert fetch_model(str(tmp_path)) == tmp_path


def test_only_the_needed_files_are_downloaded_and_only_once(hub, downloads):
    folder = fetch_model(NAME)
    hub.requests.clear()

    assert set(downloads) == NEEDED and downloads[-1] == "model.safetensors"
    assert (fetch_model(NAME), hub.requests) == (folder, [])


def test_an_interrupted_download_is_completed(downloads):
    folder = fetch_model(NAME)
    (folder / "model.safetensors").unlink()
    downloads.clear()

    assert (fetch_model(NAME), downloads) == (folder, ["model.safetensors"])


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (Response(status=404), "neither a folder nor a model.*Check the spelling"),
        (Response(status=401, headers={"X-Error-Code": "RepoNotFound"}), "neither a folder nor a model"),
        (Response(status=403, headers={"X-Error-Code": "GatedRepo"}), "gated.*HF_TOKEN"),
        (Response(status=503), "Can't reach.*status 503"),
        (Response(hang_up=True), "Can't reach.*Check the connection"),
        (Response("<html>Sign in</html>"), "Can't reach"),
        (Response({"id": NAME, "siblings": [{"rfilename": "pytorch_model.bin"}]}), "no safetensors"),
    ],
)
def test_a_failed_download_gives_cause_and_remedy_after_one_request(hub, response, message):
    hub.play(response)

    with pytest.raises(RecgraphError, match=message):
        fetch_model(NAME)

    assert len(hub.requests) == 1


@pytest.mark.parametrize("name", ["", "./missing", "/no/such/folder", "a/b/c", "two words"])
def test_a_missing_folder_is_not_looked_for_on_the_hub(hub, name):
    with pytest.raises(RecgraphError, match="no model folder"):
        fetch_model(name)

    assert hub.requests == []


@pytest.fixture
def cached_by_transformers(downloads):
    """An encoder's snapshot with the weights and the tokenizer alone."""
    folder = fetch_model(NAME)
    (folder / "modules.json").unlink()
    (folder / "1_Pooling" / "config.json").unlink()
    downloads.clear()
    return folder


def test_an_encoders_pooling_files_are_fetched_if_the_cache_lacks_them(cached_by_transformers, downloads):
    assert fetch_encoder(NAME) == cached_by_transformers
    assert set(downloads) == {"modules.json", "1_Pooling/config.json"}


def test_an_encoders_pooling_is_not_guessed_when_the_hub_is_out_of_reach(cached_by_transformers, hub):
    hub.play(Response(status=503))

    with pytest.raises(RecgraphError, match=r"has no modules\.json.*Can't reach.*name its folder"):
        fetch_encoder(NAME)


def test_the_hub_is_not_asked_again_for_a_file_that_the_encoder_lacks(cached_by_transformers, hub):
    absent = cached_by_transformers.parents[1] / ".no_exist" / COMMIT
    absent.mkdir(parents=True)
    (absent / "modules.json").touch()
    hub.requests.clear()

    assert (fetch_encoder(NAME), hub.requests) == (cached_by_transformers, [])


def test_a_token_in_the_env_file_is_sent(hub, tmp_path, monkeypatch):
    monkeypatch.delenv("HF_TOKEN", raising=False)
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text("HF_TOKEN=hf_made_up\n")
    hub.play(Response(status=404))

    with pytest.raises(RecgraphError):
        fetch_model(NAME)

    assert hub.requests[0].headers["authorization"] == "Bearer hf_made_up"
