"""Tokenizing, title matching and fuzzy lookup.

- tokens: case folding, word splitting and stemming
- spellings: spelling variants that count as one word
- word_frequency: how common an English word is
- postings: inverted indexes and packed texts, as arrays
- fuzzy: edit-distance lookup
- titles: title normalisation and the title index
- column_names: column name normalisation and header detection
"""
