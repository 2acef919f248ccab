from copy import deepcopy

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from recgraph.core.errors import ModelError, RecgraphError
from recgraph.core.neural import causal_lm, upcast
from recgraph.core.neural.causal_lm import CausalLM
from recgraph.llm.local import likelihood
from recgraph.llm.local.likelihood import Continuation, log_likelihoods

PROMPT = [5, 9, 2, 7, 7, 3]
CONTINUATIONS = [Continuation([4], [8, 1, 6, 6, 2]), Continuation([3, 3, 9, 1], [5]), Continuation([1, 2], [4, 4])]


def tiny(kind="llama", **settings):
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 4, "num_key_value_heads": 2}
    config = AutoConfig.for_model(kind, vocab_size=16, num_hidden_layers=2, initializer_range=0.3, **sizes, **settings)
    return AutoModelForCausalLM.from_config(config).eval()


def alone(model, prompt, continuation):
    """The oracle: one whole pass, with no cache and no mask."""
    tokens = torch.tensor([*prompt, *continuation.context_ids, *continuation.target_ids])
    with torch.no_grad():
        steps = model(tokens[None]).logits[0, :-1].log_softmax(1).gather(1, tokens[1:, None])
    return float(steps[-len(continuation.target_ids) :].sum())


def scores(lm, prompt=PROMPT, fixed=0, **turn):
    with lm.exclusive_use(**turn):
        return log_likelihoods(lm, prompt, CONTINUATIONS, fixed)


def expected(model, prompt=PROMPT):
    return pytest.approx([alone(model, prompt, each) for each in CONTINUATIONS], abs=1e-3)


@pytest.mark.parametrize("prompt", [PROMPT, [], PROMPT * 50])
@pytest.mark.parametrize(("kind", "settings"), [("llama", {}), ("qwen2", {}), ("mistral", {"sliding_window": 4})])
def test_scores_equal_those_of_each_continuation_alone(kind, settings, prompt):
    model = tiny(kind, **settings)

    assert scores(CausalLM(kind, model, None), prompt) == expected(model, prompt)


def test_scores_are_the_same_over_several_passes(monkeypatch):
    monkeypatch.setattr(likelihood, "_MAX_PASS_TOKENS", 6)
    model = tiny()

    assert scores(CausalLM("tiny", model, None)) == expected(model)


def test_a_kept_prefix_is_not_read_again_and_changes_no_score():
    model, passes = tiny(), []
    lm, other = CausalLM("tiny", model, None), [*PROMPT[:4], 1]
    right = expected(model, other)
    scores(lm, fixed=4)
    model.register_forward_pre_hook(lambda _, __, given: passes.append(given["input_ids"].shape[1]), with_kwargs=True)

    assert scores(lm, other, fixed=4) == right
    assert passes == [1, 12]


def test_the_least_recently_used_prefix_is_dropped(monkeypatch):
    monkeypatch.setattr(causal_lm, "MAX_CACHED_PREFIX_TOKENS", 4)
    lm = CausalLM("tiny", tiny(), None)

    for prompt in ([1, 1], [2, 2], [1, 1], [3, 3]):
        scores(lm, prompt, fixed=2)

    assert list(lm.prefix_caches) == [(1, 1), (3, 3)]


@pytest.mark.parametrize("missing", [[], ["_can_keep_half_weights"], ["_can_keep_half_weights", "_can_pack"]])
@pytest.mark.parametrize("tied", [True, False])
def test_a_widened_model_computes_what_a_float32_one_does(tied, missing, monkeypatch):
    for kernels in missing:
        monkeypatch.setattr(upcast, kernels, lambda: False)
    model = tiny(tie_word_embeddings=tied, attention_bias=True).bfloat16()
    plain = deepcopy(model).float()

    upcast.upcast_for_cpu(model)

    assert scores(CausalLM("tiny", model, None)) == expected(plain)


def test_too_long_a_prompt_is_refused():
    with pytest.raises(ModelError, match=r"need 11 tokens, and tiny takes 10\. Use fewer"):
        scores(CausalLM("tiny", tiny(max_position_embeddings=10), None))


def test_the_deadline_ends_one_turn_only():
    lm = CausalLM("tiny", tiny(), None)

    with pytest.raises(ModelError, match="RECGRAPH_DEADLINE"):
        scores(lm, seconds=-1)

    assert scores(lm) == expected(lm.model)


def test_pickled_weights_are_not_loaded(tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.AutoTokenizer.from_pretrained", lambda *_, **__: None)
    model = tiny()
    model.config.save_pretrained(tmp_path)
    torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")

    with pytest.raises(RecgraphError, match=r"Can't load.*model\.safetensors"):
        CausalLM.load(str(tmp_path))
