"""Copy a language model with its vocabulary cut to a catalogue's titles, so that a CPU can tune it to convergence.

python benchmarks/trim_vocabulary.py EleutherAI/pythia-31m DATA/amazon-d3/Movies_and_TV FOLDER

Most of a tiny model's arithmetic is its output layer, and most of that is for tokens that no title has. The copy keeps
the titles' tokens, the pieces that they are merged from, and every byte. So each title is tokenised as before, with the
same pretrained weights, and other text can still be spelled. It needs a byte-pair tokenizer.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast

from recgraph.core.neural.hub import fetch_model
from recgraph.core.neural.load_lm import load_causal_lm
from recgraph.graphs import Context
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.igd.tokenizer import TitleTokenizer


def add_pieces(tokens: set[str], merges: list[list[str]]) -> set[str]:
    """Return the tokens with all that they are merged from."""
    pieces = defaultdict(list)
    for left, right in merges:
        pieces[left + right] += [left, right]
    kept: set[str] = set()
    while tokens:
        kept |= tokens
        tokens = {piece for token in tokens for piece in pieces[token]} - kept
    return kept


def trim_tokenizer(tokenizer: Any, titles: list[str]) -> tuple[PreTrainedTokenizerFast, list[int]]:
    """Return a tokenizer for these titles, and the old id of each of its tokens."""
    title_tokenizer = TitleTokenizer(tokenizer)
    title_ids, _ = title_tokenizer.encode_titles(titles)
    used_ids = [*title_ids.tolist(), *title_tokenizer.header_tokens, tokenizer.eos_token_id]
    spec = json.loads(tokenizer.backend_tokenizer.to_str())
    bpe = spec["model"]
    single_bytes = {token for token in bpe["vocab"] if len(token) == 1}
    kept = add_pieces({*tokenizer.convert_ids_to_tokens(used_ids), *single_bytes}, bpe["merges"])

    tokens = sorted(kept, key=bpe["vocab"].get)
    bpe["vocab"] = {token: index for index, token in enumerate(tokens)}
    bpe["merges"] = [[left, right] for left, right in bpe["merges"] if left + right in kept]
    spec["added_tokens"] = []
    backend = Tokenizer.from_str(json.dumps(spec))
    trimmed = PreTrainedTokenizerFast(tokenizer_object=backend, eos_token=tokenizer.eos_token)
    return trimmed, tokenizer.convert_tokens_to_ids(tokens)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    titles = list(Resources(Context(data=args.data)).engine.dataset.catalog.titles)
    model, tokenizer = load_causal_lm(args.model, fetch_model(args.model), torch.float32)
    trimmed, old_ids = trim_tokenizer(tokenizer, titles)

    old_tokens, _ = TitleTokenizer(tokenizer).encode_titles(titles)
    new_tokens, _ = TitleTokenizer(trimmed).encode_titles(titles)
    assert [old_ids[token] for token in new_tokens] == old_tokens.tolist(), "A title is now tokenised differently."

    inputs = model.get_input_embeddings().weight.data[old_ids]
    outputs = model.get_output_embeddings().weight.data[old_ids]
    model.resize_token_embeddings(len(old_ids))
    model.get_input_embeddings().weight.data.copy_(inputs)
    model.get_output_embeddings().weight.data.copy_(outputs)
    for config in (model.config, model.generation_config):
        config.bos_token_id = config.eos_token_id = trimmed.eos_token_id
    model.save_pretrained(args.out)
    trimmed.save_pretrained(args.out)
    print(f"{len(old_ids):,} of {len(tokenizer):,} tokens, and {model.num_parameters():,} parameters")


if __name__ == "__main__":
    main()
