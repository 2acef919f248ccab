"""Language models small enough to tune in a test, with a tokenizer that has one token for each word."""

import pytest
import torch
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from recgraph.recsys.igd.settings import Tuning

LETTERS = list("abcdefghijklmnopqrstuvwxyz")
SHAPE = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}


def make_tokenizer(words=LETTERS):
    vocabulary = dict.fromkeys(["<unk>", "<eos>", "\n", "Titles:", *words])
    inner = Tokenizer(models.WordLevel({word: number for number, word in enumerate(vocabulary)}, "<unk>"))
    inner.pre_tokenizer = pre_tokenizers.Split(Regex(r"\S+|\n"), "removed", invert=True)
    inner.decoder = decoders.Fuse()
    return PreTrainedTokenizerFast(tokenizer_object=inner, unk_token="<unk>", eos_token="<eos>")


def make_model(tokenizer, kind="llama", seed=0, **config):
    """Its random weights are large, so that what it writes depends on what it has read."""
    torch.manual_seed(seed)
    special = {"bos_token_id": None, "eos_token_id": 1, "pad_token_id": None, "vocab_size": len(tokenizer)}
    config = SHAPE | special | {"num_key_value_heads": 2, "initializer_range": 0.2} | config
    return AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **config)).eval()


def save_model(folder, words=LETTERS, **config):
    """A model's folder, to tune from."""
    tokenizer = make_tokenizer(words)
    make_model(tokenizer, **{"initializer_range": 0.02} | config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def make_title(number):
    """Titles share their first word in fours, and end in a word that follows from the others."""
    return " ".join(LETTERS[index] for index in (number // 4, 10 + number % 4, 20 + number % 3))


def write_cycle_data(folder, items=12, users=60):
    """A data folder in which item n + 1 always follows item n."""
    folder.mkdir(exist_ok=True)
    (folder / "items.csv").write_text(
        "item_id,title,size\n" + "".join(f"i{n},{make_title(n)},{n}\n" for n in range(items))
    )
    events = [f"u{user},i{(user + step) % items},{step * users + user}\n" for user in range(users) for step in range(5)]
    (folder / "interactions.csv").write_text("user_id,item_id,timestamp\n" + "".join(events))
    return str(folder)


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """The folder of an untuned language model."""
    return save_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def cycle_data(home, tmp_path_factory):
    return write_cycle_data(tmp_path_factory.mktemp("cycle"))


@pytest.fixture(scope="session")
def tuned_for_demo(demo, tmp_path_factory):
    """The folder of a tiny model that knows the demo's words. It is not installed, so other tests don't meet it."""
    words = [word for title in demo.catalog.titles for word in title.split()]
    settings = Tuning(model=save_model(tmp_path_factory.mktemp("tiny"), words), steps=2)
    demo.igd_models.tune(settings, path := tmp_path_factory.mktemp("tuned"))
    return str(path)
