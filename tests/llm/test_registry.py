import pytest

from recgraph.core.errors import RecgraphError
from recgraph.llm import registry


@pytest.fixture(autouse=True)
def no_settings(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in ("OPENAI_API_KEY", "DEEPSEEK_API_KEY", "RECGRAPH_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("spec", "environment", "message"),
    [
        ("gpt-6-luna", {}, "Unknown model 'gpt-6-luna'.*openai:NAME"),
        ("opnai:gpt-6-luna", {}, "Did you mean 'openai:NAME'"),
        ("deepseek:", {}, "names no model.*deepseek:deepseek-flash"),
        ("openai:gpt-6-luna", {}, "Set OPENAI_API_KEY"),
        ("openai:gpt-6-luna", {"OPENAI_API_KEY": "dummy\u2026"}, "Copy the key again"),
        ("deepseek:deepseek-flash", {"OPENAI_API_KEY": "dummy"}, "Set DEEPSEEK_API_KEY"),
        ("compatible:llama", {}, "RECGRAPH_BASE_URL is not set"),
        ("compatible:llama", {"RECGRAPH_BASE_URL": "localhost:8000"}, "RECGRAPH_BASE_URL is not a URL"),
        ("compatible:llama", {"RECGRAPH_BASE_URL": "http://localhost:port"}, "RECGRAPH_BASE_URL is not a URL"),
        ("local:./missing", {}, "no model folder './missing'"),
        ("local:.", {}, "holds no config.json"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(spec, environment, message, monkeypatch):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)

    with pytest.raises(RecgraphError, match=message):
        registry.check_model_spec(spec)


@pytest.mark.parametrize(("device", "size"), [("cpu", "360M"), ("cuda", "1.7B"), ("mps", "1.7B")])
def test_the_default_model_is_local_and_suits_the_device(device, size, monkeypatch):
    monkeypatch.setattr(registry, "resolve_device", lambda: device)

    assert registry.default_model() == f"local:HuggingFaceTB/SmolLM2-{size}-Instruct"
