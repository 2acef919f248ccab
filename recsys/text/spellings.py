"""Spelling variants that keyword matching treats as one word."""

import tomllib
from pathlib import Path

_VARIANTS = tomllib.loads(Path(__file__).with_name("spellings.toml").read_text(encoding="utf-8"))
CANONICAL_SPELLINGS = {variant.strip(): word for word, variants in _VARIANTS.items() for variant in variants.split(",")}
"""The canonical spelling of each variant."""
